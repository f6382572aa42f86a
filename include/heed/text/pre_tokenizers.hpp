#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/text/character_classes.hpp"
#include "heed/text/regex.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/traced_text.hpp"
#include "heed/text/word_scanner.hpp"

namespace heed::detail {

/// One step of a pre-tokenizer. It gives finer words for the words so far, and may rewrite the text that they lie in.
using WordStep = std::function<std::vector<Range>(TracedText& text, const std::vector<Range>& words)>;

/// The step that calls `cut(text, word, finer)` for each word.
template <class Cut>
WordStep cutting(Cut cut) {
  return [cut = std::move(cut)](TracedText& text, const std::vector<Range>& words) {
    std::vector<Range> finer;
    finer.reserve(text.bytes.size() / 4 + 4);
    for (const Range word : words) cut(text.bytes, word, finer);
    return finer;
  };
}

/// What becomes of the matches of a pattern, in the order of their names in a file.
enum class Matches { removed, isolated, merged_with_previous, merged_with_next, contiguous };

inline Matches read_behavior(const Setting& behavior) {
  constexpr std::string_view names[] = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"};
  const auto* name = std::ranges::find(names, behavior.text_or("Isolated"));
  if (name == std::end(names)) behavior.not_implemented();
  return static_cast<Matches>(name - names);
}

/// Cuts at a pattern. If it is inverted, the stretches between its matches count as the matches.
inline WordStep pattern_step(Regex pattern, Matches matches, bool inverted = false) {
  return cutting([=, pattern = std::move(pattern)](std::string_view text, Range word, std::vector<Range>& finer) {
    std::optional<bool> after_match;
    const auto add = [&](std::string_view part, bool is_match) {
      const bool joins = (matches == Matches::merged_with_previous && is_match && after_match == false) ||
                         (matches == Matches::merged_with_next && !is_match && after_match == true) ||
                         (matches == Matches::contiguous && after_match == is_match);
      after_match = is_match;
      if (joins) {
        finer.back().end += part.size();
      } else if (!is_match || matches != Matches::removed) {
        finer.push_back(place_in(text, part));
      }
    };
    pattern.split(
        word.of(text), [&](std::string_view part) { add(part, !inverted); },
        [&](std::string_view part) { add(part, inverted); });
  });
}

/// Which words get a space before them if they have none: none, only the one that starts the text, or all.
enum class Prefix { never, first, always };

/// How `Metaspace` and `ByteLevel` write spaces.
struct SpaceMarks {
  std::string mark;  ///< What stands for a space.
  Prefix prefix;
  bool starts_words;  ///< Whether each mark starts a word.

  /// Old files have `add_prefix_space` in place of `prepend_scheme`.
  static SpaceMarks of_metaspace(const Setting& setting) {
    const Setting scheme = setting["prepend_scheme"];
    const std::string name = setting["add_prefix_space"].flag_or(true) ? scheme.text_or("always") : "never";
    if (name != "never" && name != "first" && name != "always") scheme.not_implemented();
    const Prefix prefix = name == "never" ? Prefix::never : name == "first" ? Prefix::first : Prefix::always;
    return {setting["replacement"].character(), prefix, setting["split"].flag_or(true)};
  }

  std::vector<Range> operator()(TracedText& text, const std::vector<Range>& words) const {
    const std::string_view bytes = text.bytes;
    TracedText marked;
    marked.bytes.reserve(2 * bytes.size());
    std::vector<Range> finer;
    finer.reserve(words.size());
    const auto space_length = [&](std::size_t position) -> std::size_t {
      if (bytes[position] == ' ') return 1;
      return bytes[position] == mark[0] && bytes.substr(position).starts_with(mark) ? mark.size() : 0;
    };
    for (const Range word : words) {
      const bool wants_space =
          prefix == Prefix::always || (prefix == Prefix::first && text.at_start && word.begin == 0);
      // Each turn writes a mark, and what follows it up to the next.
      for (Range run{word.begin, word.begin}; run.end < word.end;) {
        if (starts_words || run.end == word.begin) finer.push_back({marked.bytes.size(), 0});
        run.begin = run.end + space_length(run.end);
        if (run.begin > run.end || wants_space) marked.append(mark, text, run.end);
        for (run.end = run.begin; run.end < word.end && space_length(run.end) == 0;) ++run.end;
        marked.append(text, run);
        finer.back().end = marked.bytes.size();
      }
    }
    text = std::move(marked);
    return finer;
  }
};

/// The second stage of a tokenizer, which cuts the text into words. No token spans two words.
class PreTokenizer {
 public:
  explicit PreTokenizer(const Setting& setting) {
    for (const Setting& step : setting.steps("pretokenizers")) {
      if (byte_level_) step["type"].not_implemented(" after ByteLevel");
      byte_level_ = step.type() == "ByteLevel";
      if (!byte_level_) {
        steps_.push_back(make_step(step));
        continue;
      }
      if (step["add_prefix_space"].flag_or(true)) steps_.emplace_back(SpaceMarks{" ", Prefix::always, false});
      if (step["use_regex"].flag_or(true)) steps_.push_back(cutting(scan::cut_like_gpt2));
    }
  }

  /// The words, none of them empty, as parts of the text, which may change.
  std::vector<Range> split(TracedText& text) const {
    if (text.bytes.empty()) return {};
    std::vector<Range> words = {{0, text.bytes.size()}};
    for (const WordStep& step : steps_) words = step(text, words);
    return words;
  }

  /// Whether the model wants its words in the letters of `bytes_to_letters`. `split` leaves that to the caller.
  bool is_byte_level() const { return byte_level_; }

 private:
  static WordStep make_step(const Setting& setting) {
    const std::string& type = setting.type();
    if (type == "BertPreTokenizer") return cutting(scan::cut_visible<scan::at_punctuation>);
    if (type == "WhitespaceSplit") return cutting(scan::cut_visible<scan::at_white_space>);
    if (type == "Metaspace") return SpaceMarks::of_metaspace(setting);
    if (type == "Whitespace") {
      const Regex word(to_text('[', word_characters, "]+|[^", word_characters, R"(\s]+)"));
      return pattern_step(word, Matches::removed, /*inverted=*/true);
    }
    if (type == "Digits") {
      const bool apart = setting["individual_digits"].flag_or(false);
      return pattern_step(Regex(R"(\p{N})"), apart ? Matches::isolated : Matches::contiguous);
    }
    if (type == "Punctuation") return pattern_step(Regex(R"([\p{P}$+<=>^`|~])"), read_behavior(setting["behavior"]));
    if (type != "Split") setting["type"].not_implemented();
    return pattern_step(setting["pattern"].pattern(), read_behavior(setting["behavior"]),
                        setting["invert"].flag_or(false));
  }

  std::vector<WordStep> steps_;
  bool byte_level_ = false;
};

}  // namespace heed::detail
