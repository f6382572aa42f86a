#pragma once

// From prompts to text, with stop strings, constraints and streaming.

#include "heed/constrain.hpp"
#include "heed/pretrained/prefix_cache.hpp"
#include "heed/pretrained/text_model.hpp"
#include "heed/text/text_stream.hpp"

namespace heed {

/// What `generate_text` adds to `GenerateOptions`.
struct TextOptions {
  std::vector<std::string> stop{};  ///< The text ends before the first of these.
  /// Whether a special token that is typed in a prompt gives its id. Leave it off for text from strangers.
  bool match_special_tokens = false;
  /// Gets each piece of the text for the prompt at `index`, as valid UTF-8, once it is sure to stay.
  std::function<void(Index index, std::string_view piece)> on_text{};
  /// Each text is then one of its grammar's, or else an error. It does not go with `stop`.
  std::optional<Constraint> constraint{};
};

namespace detail {

/// One continuation's text, of which the end waits while it may be the start of a stop string.
class GrowingText {
 public:
  GrowingText(TextStream stream, const std::vector<std::string>& stops) : stream_(std::move(stream)), stops_(&stops) {}

  const std::string& text() const { return text_; }
  bool stopped() const { return stopped_; }

  /// Gives what has become sure. Without a token, the continuation is over.
  std::string_view push(std::optional<Index> token) {
    if (stopped_) return {};
    text_ += token ? stream_.push(*token) : stream_.finish();
    std::size_t first_stop = std::string::npos;
    for (const std::string& stop : *stops_) first_stop = std::min(first_stop, text_.find(stop, sure_));
    stopped_ = first_stop != std::string::npos;
    if (stopped_) text_.resize(first_stop);
    const std::size_t before = sure_;
    const auto may_start = [&](const std::string& stop) {
      return stop.starts_with(std::string_view(text_).substr(sure_));
    };
    while (sure_ < text_.size() && (stopped_ || !token || std::ranges::none_of(*stops_, may_start))) ++sure_;
    return std::string_view(text_).substr(before, sure_ - before);
  }

 private:
  TextStream stream_;
  const std::vector<std::string>* stops_;
  std::string text_;
  std::size_t sure_ = 0;
  bool stopped_ = false;
};

/// The texts that `generate` makes for the prompts, given the options with what `text` adds to them.
inline std::vector<std::string> generate_texts(const Pretrained& model, const Tokenizer& tokenizer,
                                               const std::vector<std::vector<Index>>& prompts, GenerateOptions options,
                                               const TextOptions& text,
                                               FunctionRef<void(const GenerateOptions&)> generate) {
  for (const std::string& stop : text.stop) require(!stop.empty(), "generate_text: a stop string must not be empty");
  if (text.constraint) {
    require(text.stop.empty(), "generate_text: a stop string would cut a constrained text short, got both");
    // The last token takes no position, as it is never read.
    const std::optional<Index> positions = model.max_length();
    options.processors.push_back(text.constraint->processor(options, positions ? *positions + 1 : positions));
  }
  std::vector<GrowingText> results;
  results.reserve(prompts.size());
  for (const std::vector<Index>& prompt : prompts) {
    results.emplace_back(
        TextStream(tokenizer, model.decoder ? std::span<const Index>() : prompt, {.skip_unknown_token = true}),
        text.stop);
  }
  const auto push = [&](Index index, std::optional<Index> token) {
    const std::string_view piece = results[to_size(index)].push(token);
    if (text.on_text && !piece.empty()) text.on_text(index, piece);
  };
  options.on_token = [&, given = std::move(options.on_token)](Index index, Index token) {
    if (given) given(index, token);
    push(index, token);
  };
  options.should_stop = [&, beams = options.beams,
                         given = std::move(options.should_stop)](const Continuation& sequence) {
    if (given && given(sequence)) return true;
    if (beams == 1 || text.stop.empty()) return results[to_size(sequence.index)].stopped();
    GrowingText trial = results[to_size(sequence.index)];  // Nothing was pushed yet, as the search is still on.
    for (const Index token : sequence.new_tokens()) trial.push(token);
    return trial.stopped();
  };
  generate(options);
  std::vector<std::string> texts;
  for (const GrowingText& result : results) {
    push(std::ssize(texts), std::nullopt);
    require(!text.constraint || text.constraint->grammar().matches(result.text()),
            "generate_text: the text for prompt ", texts.size(),
            " must fit the grammar, but other options ended it after ", result.text().size(), " bytes");
    texts.push_back(result.text());
  }
  return texts;
}

}  // namespace detail

/// The continuation of each prompt, or an encoder-decoder's answer to it. Start from the model's `generation_defaults`.
inline std::vector<std::string> generate_text(const TextModel& writer, std::span<const std::string> prompts,
                                              GenerateOptions options, const TextOptions& text = {}) {
  std::vector<std::vector<Index>> ids;
  for (Encoding& prompt :
       writer.tokenizer.prepare_batch(prompts, {.match_special_tokens = text.match_special_tokens})) {
    ids.push_back(prompt.ids.empty() ? writer.model.config().ids("bos_token_id") : std::move(prompt.ids));
  }
  return detail::generate_texts(writer.model, writer.tokenizer, ids, std::move(options), text,
                                [&](const GenerateOptions& all) { writer.model.generate(ids, all); });
}

/// `branches` continuations of one prompt, of which only what the cache has not seen is computed.
inline std::vector<std::string> generate_text(PrefixCache& cache, const Tokenizer& tokenizer,
                                              const std::vector<Index>& prompt, GenerateOptions options,
                                              const TextOptions& text = {}, Index branches = 1) {
  const std::vector prompts(to_size(std::max<Index>(branches, 0)), prompt);
  return detail::generate_texts(cache.model(), tokenizer, prompts, std::move(options), text,
                                [&](const GenerateOptions& all) { cache.generate(prompt, all, branches); });
}

}  // namespace heed
