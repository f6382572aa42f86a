#pragma once

// Samples in which a decoder is scored on its answers alone. `token_loss` on them is supervised fine-tuning.

#include "heed/pretrained/chat_format.hpp"
#include "heed/tune/align/dialogues.hpp"
#include "heed/tune/objectives.hpp"

namespace heed {

/// Samples, and what did not fit their length.
struct FittedSamples {
  std::vector<Sample> samples{};  ///< Those that are left.
  Index dropped = 0;              ///< Examples of which nothing was left to learn.
  Index cut = 0;                  ///< Answers that lost their ends.
};

/// Adds an input to a sample, with labels for the answer's tokens by position: an end token counts, whatever pads.
inline void add_answer(Sample& sample, std::span<const Index> prompt, std::span<const Index> answer) {
  require(!prompt.empty() && !answer.empty(), "add_answer: the prompt and the answer must have tokens, got ",
          prompt.size(), " and ", answer.size());
  std::vector<Index>& ids = sample.inputs.emplace_back().ids;
  ids.assign(prompt.begin(), prompt.end());
  ids.insert(ids.end(), answer.begin(), answer.end() - 1);
  sample.labels.insert(sample.labels.end(), prompt.size() - 1, ignored_label);
  sample.labels.insert(sample.labels.end(), answer.begin(), answer.end());
}

/// Scores each of the assistant's turns. A dialogue is one sample, unless an answer has other tokens on its own than
/// it has in the prompt of the next.
inline FittedSamples answer_samples(const ChatFormat& format, std::span<const Dialogue> dialogues, Index max_length) {
  FittedSamples fitted;
  for (const Dialogue& turns : dialogues) {
    std::vector<Index> so_far;  // Of this dialogue's latest sample, with its last label.
    for (std::size_t turn = 1; turn < turns.size(); ++turn) {
      if (turns[turn].role != "assistant") continue;
      const std::vector<Index> prompt = format.prompt(std::span(turns).first(turn));
      if (std::ssize(prompt) >= max_length) {
        ++(so_far.empty() ? fitted.dropped : fitted.cut);
        break;
      }
      std::vector<Index> answer = format.reply(turns[turn].content);
      const auto room = to_size(max_length) - prompt.size();
      fitted.cut += Index{answer.size() > room};
      answer.resize(std::min(answer.size(), room));
      Sample sample;
      add_answer(sample, prompt, answer);
      if (!so_far.empty() && std::ranges::mismatch(so_far, prompt).in1 == so_far.end()) {
        std::ranges::copy(fitted.samples.back().labels, sample.labels.begin());
        fitted.samples.pop_back();
      }
      so_far = sample.inputs[0].ids;
      so_far.push_back(answer.back());
      fitted.samples.push_back(std::move(sample));
    }
  }
  return fitted;
}

/// What a language model makes of the scored tokens of a batch, which lie end to end.
struct ScoredTokens {
  Tensor<float> hidden;             ///< [scored, width]
  Tensor<float> log_probabilities;  ///< [scored]
  Tensor<Index> inputs;             ///< [scored]: which of the batch's inputs each is in.
  Index input_count;                ///< How many inputs the samples have.

  /// Runs the model on the samples.
  static ScoredTokens of(const Network& model, Samples samples) {
    const ModelInputs batch = inputs_of(samples);
    const LabelledRows scored = LabelledRows::of(joined(samples, &Sample::labels));
    const Tensor<float> last = model.hidden(batch, scored.rows).tokens;
    const Index count = batch.ids.size(0);
    const Tensor<Index> owners = batch.padding.pack(arange(count).unsqueeze(1).expand(batch.ids.shape()));
    return {last, model.head.log_probabilities(last, scored.labels), index_select(owners, 0, scored.rows), count};
  }

  /// [inputs]: the sum of a value for each scored token.
  Tensor<float> by_input(const Tensor<float>& values) const {
    return index_add(zeros({input_count}), 0, inputs, values);
  }
};

}  // namespace heed
