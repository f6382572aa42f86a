#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/train/metrics.hpp"

namespace heed {

namespace detail {

/// A sentence's words by the rules of WMT's `mteval-v13a`, which set punctuation apart unless it is inside a number.
inline std::vector<std::string> bleu_words(std::string_view sentence) {
  static const std::pair<Regex, const char*> cleaning[] = {{Regex("<skipped>"), ""}, {Regex(R"(-\n(?!\s*\z))"), ""},
                                                           {Regex("&quot;"), "\""},  {Regex("&amp;"), "&"},
                                                           {Regex("&lt;"), "<"},     {Regex("&gt;"), ">"}};
  static const Regex sign(R"([!-&(-+/:-@\[-`{-~])");
  static const Regex stop_after_text("[^0-9][.,]");
  static const Regex stop_before_text("[.,][^0-9]");
  static const Regex dash_after_digit("[0-9]-");
  static const Regex gap(word_gap_pattern);
  const auto isolate_last = [](std::string_view match) {
    return std::string(match).insert(match.size() - 1, " ") + " ";
  };
  const auto isolate_first = [](std::string_view match) { return " " + std::string(match).insert(1, " "); };

  require_utf8(sentence, "corpus_bleu: each sentence");
  std::string text = " " + std::string(sentence) + " ";
  for (const auto& [pattern, replacement] : cleaning) text = pattern.replace(text, replacement);
  text = sign.rewrite(text, isolate_last);
  text = stop_after_text.rewrite(text, isolate_last);
  text = stop_before_text.rewrite(text, isolate_first);
  text = dash_after_digit.rewrite(text, isolate_last);
  std::vector<std::string> words;
  gap.split(text, [](std::string_view) {}, [&](std::string_view word) { words.emplace_back(word); });
  return words;
}

/// Every run of `length` words.
inline std::vector<std::string> ngrams(std::span<const std::string> words, std::size_t length) {
  std::vector<std::string> all;
  for (std::size_t start = 0; start + length <= words.size(); ++start) {
    std::string& ngram = all.emplace_back();
    for (const std::string& word : words.subspan(start, length)) ngram += word + ' ';
  }
  return all;
}

}  // namespace detail

/// BLEU from 0 to 100 with one reference for each translation, as sacreBLEU's `corpus_bleu` gives it by default.
inline double corpus_bleu(std::span<const std::string> translations, std::span<const std::string> references) {
  require(translations.size() == references.size(), "corpus_bleu: each translation needs one reference, got ",
          translations.size(), " translations and ", references.size(), " references");
  std::array<detail::MatchCounts, 4> counts;
  for (std::size_t i = 0; i < translations.size(); ++i) {
    const auto translation = detail::bleu_words(translations[i]);
    const auto reference = detail::bleu_words(references[i]);
    for (std::size_t length = 1; length <= counts.size(); ++length) {
      counts[length - 1].add(detail::ngrams(translation, length), detail::ngrams(reference, length));
    }
  }
  const detail::MatchCounts& words = counts.front();
  if (words.shared == 0 || counts.back().predicted == 0) return 0;

  double precisions = 1;
  double credit = 1;  // a length with no match counts as half a match, the next such length as a quarter
  for (const detail::MatchCounts& count : counts) {
    if (count.shared == 0) credit /= 2;
    precisions *=
        (count.shared == 0 ? credit : static_cast<double>(count.shared)) / static_cast<double>(count.predicted);
  }
  const double brevity_penalty =
      std::min(1.0, std::exp(1 - static_cast<double>(words.expected) / static_cast<double>(words.predicted)));
  return 100 * brevity_penalty * std::pow(precisions, 1.0 / counts.size());
}

}  // namespace heed
