#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/character_classes.hpp"
#include "heed/text/encoding.hpp"
#include "heed/text/model.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/truncation.hpp"

namespace heed::detail {

/// A text with its tokens, as `TextEncoder` gives them.
struct EncodedText {
  std::string_view text;
  Encoding tokens;
};

/// The last stage of a tokenizer, which lays out one or two texts with special tokens around them.
/// The vocabulary must outlive it.
class PostProcessor {
 public:
  PostProcessor(const Setting& setting, const Vocabulary& vocabulary) : vocabulary_(&vocabulary) {
    bool has_layout = false;
    for (const Setting& step : setting.steps("processors")) {
      const bool trims = step.type() == "ByteLevel" || step.type() == "RobertaProcessing";
      if (trims && step["trim_offsets"].flag_or(true)) {
        if (std::exchange(trims_offsets_, true)) step["type"].not_implemented(" after a step that trims offsets");
        keeps_prefix_space_ = step["add_prefix_space"].flag_or(true);
      }
      if (step.type() == "ByteLevel") continue;
      if (std::exchange(has_layout, true)) step["type"].not_implemented(" after a step that adds tokens");
      read_layouts(step);
    }
  }

  /// The input for one text or two, cut to length.
  Encoding process(std::span<const EncodedText> texts, const PrepareOptions& options) const {
    std::vector<Index> lengths;
    for (const EncodedText& text : texts) lengths.push_back(std::ssize(text.tokens.ids));
    const Layout& layout = texts.size() == 1 ? single_ : pair_;
    const Index special_count = options.add_special_tokens ? std::ranges::count(layout, no_text, &Item::sequence) : 0;
    const std::vector<Index> kept = kept_lengths(lengths, special_count, options);
    const std::vector<Range> firsts = token_windows(lengths[0], kept[0], options);
    const auto seconds = texts.size() == 1 ? std::vector<Range>(1) : token_windows(lengths[1], kept[1], options);

    Encoding result = lay_out(layout, texts, {firsts[0], seconds[0]}, options);
    // The other pairs of windows, in the order of `tokenizers`: those with the first text's first window come last.
    for (std::size_t i = 1; i <= firsts.size(); ++i) {
      for (std::size_t j = i == firsts.size() ? 1 : 0; j < seconds.size(); ++j) {
        result.overflow.push_back(lay_out(layout, texts, {firsts[i % firsts.size()], seconds[j]}, options));
      }
    }
    return result;
  }

 private:
  static constexpr Index no_text = -1;

  struct Item {
    Index sequence = no_text;  // the text that goes here, or else the special token `id`
    Index id = 0;
    Index type_id = 0;
  };
  using Layout = std::vector<Item>;

  void read_layouts(const Setting& step) {
    if (step.type() == "TemplateProcessing") {
      single_ = read_template(step["single"], step["special_tokens"], "A");
      pair_ = read_template(step["pair"], step["special_tokens"], "AB");
      return;
    }
    if (step.type() != "BertProcessing" && step.type() != "RobertaProcessing") step["type"].not_implemented();
    const auto id_of = [&](const char* name) {
      return read_id(step[name].pair("a token and its id").second, *vocabulary_);
    };
    const Item start{.id = id_of("cls")}, end{.id = id_of("sep")}, first{.sequence = 0};
    single_ = {start, first, end};
    if (step.type() == "BertProcessing") {
      pair_ = {start, first, end, {.sequence = 1, .type_id = 1}, {.id = end.id, .type_id = 1}};
    } else {
      pair_ = {start, first, end, end, {.sequence = 1}, end};
    }
  }

  Layout read_template(const Setting& items, const Setting& special_tokens, std::string_view text_names) const {
    Layout layout;
    for (const Setting& item : items.items()) {
      if (const Setting text = item["Sequence"]; text.is_set()) {
        const std::size_t sequence = text_names.find(text["id"].character());
        text["id"].require_that(sequence != std::string_view::npos, "A, or in a pair B");
        layout.push_back({.sequence = static_cast<Index>(sequence), .type_id = text["type_id"].count()});
        continue;
      }
      const Setting token = item["SpecialToken"];
      for (const Setting& id : special_tokens[token["id"].text()]["ids"].items()) {
        layout.push_back({.id = read_id(id, *vocabulary_), .type_id = token["type_id"].count()});
      }
    }
    return layout;
  }

  Encoding lay_out(const Layout& layout, std::span<const EncodedText> texts, std::array<Range, 2> windows,
                   const PrepareOptions& options) const {
    Encoding result;
    for (auto* list : {&result.ids, &result.type_ids, &result.sequence}) {
      list->reserve(windows[0].size() + windows[1].size() + layout.size());
    }
    for (const Item& item : layout) {
      if (item.sequence != no_text) {
        append(texts[to_size(item.sequence)], windows[to_size(item.sequence)], result);
      } else if (options.add_special_tokens) {
        result.ids.push_back(item.id);
      }
      const std::size_t length = result.ids.size();
      result.type_ids.resize(length, item.type_id);
      result.sequence.resize(length, item.sequence);
      result.offsets.resize(options.offsets ? length : 0, {0, 0});
      result.words.resize(options.offsets ? length : 0, -1);
    }
    return result;
  }

  void append(const EncodedText& source, Range window, Encoding& result) const {
    const Encoding& tokens = source.tokens;
    result.ids.insert(result.ids.end(), tokens.ids.data() + window.begin, tokens.ids.data() + window.end);
    for (std::size_t i = window.begin; i < window.end && !tokens.offsets.empty(); ++i) {
      Range place{to_size(tokens.offsets[i].first), to_size(tokens.offsets[i].second)};
      if (trims_offsets_) place = trimmed(source.text, place, tokens.ids[i], i == window.begin || place.begin == 0);
      result.offsets.emplace_back(place.begin, place.end);
      result.words.push_back(tokens.words[i]);
    }
  }

  // The place of a token, less one character for each space at either end of the token.
  Range trimmed(std::string_view text, Range place, Index id, bool is_first) const {
    std::string_view kept = place.of(text);
    const std::string_view token = vocabulary_->is_ordinary(id) ? vocabulary_->token(id) : kept;
    const auto is_blank = [](char32_t code) { return code == U'Ġ' || is_space(code); };
    std::size_t leading = count_characters(token) - count_characters(trim_start(token, is_blank));
    std::size_t trailing = count_characters(token) - count_characters(trim_end(token, is_blank));
    if (is_first && keeps_prefix_space_ && leading == 1) leading = 0;
    kept = trim_start(kept, [&](char32_t) { return leading-- > 0; });
    return place_in(text, trim_end(kept, [&](char32_t) { return trailing-- > 0; }));
  }

  const Vocabulary* vocabulary_;
  Layout single_ = {{.sequence = 0}};
  Layout pair_ = {{.sequence = 0}, {.sequence = 1, .type_id = 1}};
  bool trims_offsets_ = false;
  bool keeps_prefix_space_ = false;
};

}  // namespace heed::detail
