#pragma once

#include "heed/pretrained/entities.hpp"

namespace heed {

/// How `answer` goes through a long context.
struct AnswerOptions {
  Index max_length = 384;  ///< Of the question with a window of the context, in tokens.
  Index stride = 128;      ///< The tokens that windows share.
  Index max_answer = 30;   ///< In tokens.
};

namespace detail {

/// The question with each window over the context.
inline std::vector<Encoding> context_windows(const TextModel& reader, const std::string& question,
                                             const std::string& context, const AnswerOptions& options) {
  const Index limit = std::min(options.max_length, reader.model.max_length().value_or(options.max_length));
  return windows_of(reader.tokenizer.prepare_pair(question, context,
                                                  {.max_length = limit,
                                                   .truncation = Truncation::only_second,
                                                   .stride = std::min(options.stride, limit / 3),
                                                   .overflow = true,
                                                   .offsets = true}));
}

}  // namespace detail

/// The stretch of a context of any length that answers a question best. Its score is the product of the probabilities
/// of its start and its end within its window.
inline TextSpan answer(const TextModel& reader, const std::string& question, const std::string& context,
                       const AnswerOptions& options = {}) {
  reader.require_task(Task::question_answering, "answering");
  const auto windows = detail::context_windows(reader, question, context, options);
  TextSpan best;
  float best_sum = -kernels::infinity<float>;
  for (std::size_t i = 0; const Tensor<float>& logits : reader.run(windows)) {
    const Encoding& window = windows[i++];
    const Tensor<float> probabilities = softmax(logits, 0);
    const auto in_context = [&](Index token) { return token < logits.size(0) && window.sequence[to_size(token)] == 1; };
    for (Index first = 0; first < logits.size(0); ++first) {
      for (Index last = first; in_context(last) && last - first < options.max_answer; ++last) {
        const float sum = logits.data()[2 * first] + logits.data()[2 * last + 1];
        if (sum <= best_sum) continue;
        best_sum = sum;
        best = {"", window.offsets[to_size(first)].first, window.offsets[to_size(last)].second,
                probabilities.at({first, 0}) * probabilities.at({last, 1})};
      }
    }
  }
  best.text = context.substr(to_size(best.start), to_size(best.end - best.start));
  return best;
}

}  // namespace heed
