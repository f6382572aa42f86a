#pragma once

#include "heed/pretrained/model.hpp"
#include "heed/pretrained/tokenizer_files.hpp"

namespace heed {

/// A model with its tokenizer.
struct TextModel {
  Pretrained model;                                     ///< It takes ids.
  Tokenizer tokenizer = load_tokenizer(model.files());  ///< The model's own unless given.

  /// Both, from a folder or by a name on the hub.
  static TextModel load(const std::string& name, const LoadOptions& options = {}) {
    return {Pretrained::load(name, options)};
  }

  /// Fails unless the model has the head that `use` needs.
  void require_task(Task task, const char* use) const {
    require(model.task() == task, model.files().name(), ": ", use, " needs a model with that head; this one is a ",
            detail::class_name("", model.task()));
  }

  /// Runs the model on each input, in batches of a bounded size, and gives its results in their order: a row from a
  /// head that pools, and otherwise [tokens, outputs]. `reduce(index, hidden)` may stand in for a head that does not
  /// pool.
  std::vector<Tensor<float>> run(std::span<const Encoding> inputs,
                                 FunctionRef<Tensor<float>(std::size_t, const Tensor<float>&)> reduce = {}) const {
    constexpr std::size_t tokens_per_batch = 1024;  // More would only spill from the cache.
    const auto guard = no_grad();
    std::vector<Tensor<float>> results;
    while (results.size() < inputs.size()) {
      const std::span<const Encoding> rest = inputs.subspan(results.size());
      std::size_t count = 1;
      for (std::size_t tokens = rest[0].ids.size();
           count < rest.size() && (tokens += rest[count].ids.size()) <= tokens_per_batch;)
        ++count;
      const TokenBatch batch = pad(rest.first(count));
      const Tensor<float> rows = model.features({batch.ids, batch.type_ids, batch.padding});
      const bool pooled = model.head.pooling != TaskHead::Pooling::none;
      const Tensor<float> scored = pooled ? model.head(rows) : rows;
      for (Index row = 0; const TokenRange range : batch.padding.sequences().ranges) {
        const Tensor<float> own = pooled ? scored[row++] : rows.slice(0, range.first, range.end());
        results.push_back(reduce ? reduce(results.size(), own) : pooled ? own : model.head(own));
      }
    }
    return results;
  }
};

}  // namespace heed
