#pragma once

#include "heed/ops/indexing.hpp"
#include "heed/ops/linear.hpp"
#include "heed/ops/math.hpp"
#include "heed/ops/reduce.hpp"
#include "heed/ops/softmax.hpp"

namespace heed {

/// A loss as a sum and the count of its terms, so that batches of unequal size add up with the right weights.
template <Real T>
struct Loss {
  Tensor<T> sum{};                 ///< Of one element. Gradients flow through it.
  Index count = 1;                 ///< Such as the labels that were scored.
  std::optional<Index> correct{};  ///< For a classifier, how many of the labels had the largest logit.

  /// With nothing counted the mean is 0, where PyTorch gives NaN.
  Tensor<T> mean() const { return sum / std::max<Index>(count, 1); }
  /// The mean, as a number.
  T item() const { return mean().item(); }
  /// Backward from the mean.
  void backward(const BackwardOptions& options = {}) const { mean().backward(options); }

  /// The loss of both batches together.
  friend Loss operator+(const Loss& a, const Loss& b) {
    return {a.sum + b.sum, a.count + b.count,
            a.correct && b.correct ? std::optional(*a.correct + *b.correct) : std::nullopt};
  }

  /// Adds a penalty of one element to the mean.
  friend Loss operator+(const Loss& loss, const Tensor<T>& penalty) {
    require(penalty.numel() == 1, "Loss: a penalty must have one element, got shape ", penalty.shape());
    return {loss.sum + penalty.reshape({}) * loss.count, loss.count, loss.correct};
  }

  /// Prints the mean.
  friend std::ostream& operator<<(std::ostream& out, const Loss& loss) { return out << loss.item(); }
};

/// The label of a position that is not scored.
inline constexpr Index ignored_label = -100;

/// As in PyTorch.
struct CrossEntropyOptions {
  Index ignore_index = ignored_label;  ///< A label that is not scored.
  double label_smoothing = 0;          ///< The share of each label that is spread over all classes.
};

namespace detail {

/// The rows that have a label, and those labels.
struct ScoredRows {
  std::vector<Index> rows;
  std::vector<Index> labels;

  ScoredRows(const char* op, const Shape& input, Index classes, const Tensor<Index>& given,
             const CrossEntropyOptions& options) {
    require(input.rank() > 0 && given.shape() == input.without(input.rank() - 1), op,
            ": an input [..., classes] needs labels [...], got ", input, " and ", given.shape());
    require(0 <= options.label_smoothing && options.label_smoothing <= 1, op,
            ": label_smoothing must be from 0 to 1, got ", options.label_smoothing);
    const Tensor<Index> flat = given.contiguous();
    for (Index row = -1; const Index label : flat.span()) {
      ++row;
      if (label == options.ignore_index) continue;
      require(0 <= label && label < classes, op, ": a label must be from 0 to ", classes - 1, " or the ignored ",
              options.ignore_index, ", got ", label);
      rows.push_back(row);
      labels.push_back(label);
    }
  }

  Index count() const { return std::ssize(rows); }
};

/// A loss whose `sum` is still a term for each label.
template <class T>
Loss<T> label_losses(const Tensor<T>& input, const Tensor<Index>& labels, const CrossEntropyOptions& options) {
  ScoredRows scored("cross_entropy", input.shape(), input.dim() > 0 ? input.size(-1) : 0, labels, options);
  const Index count = scored.count();
  const Tensor<T> logits = input.contiguous();
  const auto score = [scored = std::move(scored), smoothing = static_cast<T>(options.label_smoothing)](
                         const Tensor<T>& x, auto use) {
    const kernels::Matrix<const T> matrix = rows_of(x);
    parallel_for(scored.count(), grain_for(matrix.columns), [&](Index begin, Index end) {
      for (std::size_t i = to_size(begin); i < to_size(end); ++i) {
        use(scored.rows[i], [&](T weight, T* gradients) {
          T* const gradient = gradients ? gradients + scored.rows[i] * matrix.columns : nullptr;
          return kernels::cross_entropy(matrix.row(scored.rows[i]), matrix.columns, scored.labels[i], smoothing, weight,
                                        gradient);
        });
      }
    });
  };
  Tensor<T> losses = zeros<T>(logits.shape().without(logits.dim() - 1));
  std::atomic<Index> correct = 0;
  score(logits, [&, out = losses.mutable_data()](Index row, auto kernel) {
    const kernels::RowLoss<T> result = kernel(0, nullptr);
    out[row] = result.loss;
    if (result.correct) ++correct;
  });
  losses = record("cross_entropy", losses, std::tie(logits), [score, logits = Saved(logits)](auto grad, auto& dlogits) {
    const Tensor<T> weights = grad.contiguous();
    Tensor<T> gradients = zeros<T>(dlogits.shape());
    score(*logits,
          [in = weights.data(), out = gradients.mutable_data()](Index row, auto kernel) { kernel(in[row], out); });
    dlogits += std::move(gradients);
  });
  return {losses, count, correct};
}

}  // namespace detail

/// -log softmax(logits)[label] for each of the labels [...], and 0 where one is ignored. The classes are the last
/// dimension of the logits, where PyTorch has them second.
template <Real T>
Tensor<T> cross_entropy_per_label(const Tensor<T>& logits, const Tensor<Index>& labels,
                                  const CrossEntropyOptions& options = {}) {
  return detail::label_losses(logits, labels, options).sum;
}

/// The same, summed and counted over the labels that are not ignored.
template <Real T>
Loss<T> cross_entropy(const Tensor<T>& logits, const Tensor<Index>& labels, const CrossEntropyOptions& options = {}) {
  const auto [losses, count, correct] = detail::label_losses(logits, labels, options);
  return {sum(losses), count, correct};
}

/// How far the softmax of each row of logits [..., classes] is from a teacher's, with both divided by a temperature:
/// the KL divergence times its square, which keeps the gradients' size (Hinton et al., 2015).
template <Real T>
Loss<T> distillation_loss(const Tensor<T>& logits, const Tensor<T>& teacher_logits, double temperature) {
  require(logits.dim() > 0 && logits.shape() == teacher_logits.shape(),
          "distillation_loss: the shapes must agree and end in the classes, got ", logits.shape(), " and ",
          teacher_logits.shape());
  require(temperature > 0, "distillation_loss: the temperature must be positive, got ", temperature);
  const Tensor<T> taught = log_softmax(teacher_logits.detach() / temperature);
  return {sum(exp(taught) * (taught - log_softmax(logits / temperature))) * (temperature * temperature),
          logits.shape().numel(0, logits.dim() - 1)};
}

}  // namespace heed
