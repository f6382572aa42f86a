#pragma once

// Figures of quality, each as its usual reference gives it. A score of nothing at all is 0.

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstddef>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/ops.hpp"
#include "heed/text/character_classes.hpp"
#include "heed/text/regex.hpp"
#include "heed/text/unicode.hpp"

namespace heed {

namespace detail {

inline void require_same_count(const char* metric, std::size_t first, std::size_t second) {
  require(first == second, metric, ": both lists must be of one length, got ", first, " and ", second);
}

/// How many things were predicted, how many were expected, and how many were both.
struct MatchCounts {
  std::size_t predicted = 0, expected = 0, shared = 0;

  template <class Item>
  void add(std::vector<Item> predicted_items, std::vector<Item> expected_items) {
    std::ranges::sort(predicted_items);
    std::ranges::sort(expected_items);
    std::vector<Item> in_both;
    std::ranges::set_intersection(predicted_items, expected_items, std::back_inserter(in_both));
    predicted += predicted_items.size();
    expected += expected_items.size();
    shared += in_both.size();
  }

  double f1() const {
    return shared == 0 ? 0 : static_cast<double>(2 * shared) / static_cast<double>(predicted + expected);
  }
};

inline std::map<Index, MatchCounts> count_by_class(const char* metric, std::span<const Index> predicted,
                                                   std::span<const Index> labels) {
  require_same_count(metric, predicted.size(), labels.size());
  std::map<Index, MatchCounts> classes;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    ++classes[predicted[i]].predicted;
    ++classes[labels[i]].expected;
    if (predicted[i] == labels[i]) ++classes[labels[i]].shared;
  }
  return classes;
}

struct TaggedSpan {
  std::size_t begin, end;
  std::string_view type;

  auto operator<=>(const TaggedSpan&) const = default;
};

/// The entities of one sentence by conlleval's lenient rules: `I-x` starts one wherever it cannot continue one.
inline std::vector<TaggedSpan> tagged_spans(std::span<const std::string> tags) {
  std::vector<TaggedSpan> spans;
  bool may_continue = false;
  for (std::size_t i = 0; i < tags.size(); ++i) {
    require(!tags[i].empty(), "entity_f1: a tag must not be empty");
    const char prefix = tags[i].front();
    std::string_view type = std::string_view(tags[i]).substr(1);
    if (const std::size_t dash = type.find('-'); dash != std::string_view::npos) type.remove_prefix(dash + 1);
    if (may_continue && prefix != 'O' && prefix != 'B' && prefix != 'S' && type == spans.back().type) {
      spans.back().end = i + 1;
    } else if (prefix != 'O') {
      spans.push_back({i, i + 1, type});
    }
    may_continue = prefix != 'O' && prefix != 'E' && prefix != 'S';
  }
  return spans;
}

/// An answer's words as SQuAD compares them: in lower case, without ASCII punctuation or English articles.
inline std::vector<std::string> answer_words(const char* metric, std::string_view answer) {
  static const Regex final_sigma(final_sigma_pattern);
  static const Regex punctuation(R"([!-/:-@\[-`{-~]+)");
  static const Regex article(R"((?<![\p{L}\p{N}])(?:a|an|the)(?![\p{L}\p{N}]))");
  static const Regex gap(word_gap_pattern);
  require_utf8(answer, metric, ": an answer");
  const std::string text = article.replace(punctuation.replace(lowercase(final_sigma.replace(answer, "ς")), ""), " ");
  std::vector<std::string> words;
  gap.split(text, [](std::string_view) {}, [&](std::string_view word) { words.emplace_back(word); });
  return words;
}

inline void require_paired_numbers(const char* metric, std::span<const double> a, std::span<const double> b) {
  require_same_count(metric, a.size(), b.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    require(std::isfinite(a[i]) && std::isfinite(b[i]), metric, ": the values must be finite, got ", a[i], " and ",
            b[i], " at index ", i);
  }
}

/// The values less their mean, scaled to a length of 1. Equal values give zeros.
inline Tensor<double> unit_deviations(std::span<const double> values) {
  const Tensor<double> x = from_span(values, {values.size()});
  if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end()) return zeros_like(x);
  // Scaled first, so that no sum overflows. A power of two changes no digit.
  const int exponent = std::ilogb(std::max(amax(x).item(), -amin(x).item()));
  const Tensor<double> deviations = x * std::ldexp(1.0, -std::clamp(exponent, -1000, 1000));
  deviations -= mean(deviations);
  return deviations * rsqrt(sum(square(deviations)));
}

/// Each value's place in sorted order. Equal values share the mean of their places.
inline std::vector<double> mean_ranks(std::span<const double> values) {
  const auto [sorted, places] = topk(from_span(values, {values.size()}), std::ssize(values));
  const std::span<const double> falling = sorted.span();
  std::vector<double> ranks(values.size());
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = last) {
    while (last < ranks.size() && falling[last] == falling[first]) ++last;
    for (const Index place : places.span().subspan(first, last - first))
      ranks[to_size(place)] = static_cast<double>(2 * ranks.size() - first - last + 1) / 2;
  }
  return ranks;
}

}  // namespace detail

/// The share of the predictions that are right.
inline double accuracy(std::span<const Index> predicted, std::span<const Index> labels) {
  detail::require_same_count("accuracy", predicted.size(), labels.size());
  double right = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) right += predicted[i] == labels[i] ? 1 : 0;
  return labels.empty() ? 0 : right / static_cast<double>(labels.size());
}

/// The mean F1 of the classes that occur in either list.
inline double macro_f1(std::span<const Index> predicted, std::span<const Index> labels) {
  const auto classes = detail::count_by_class("macro_f1", predicted, labels);
  double sum = 0;
  for (const auto& [label, counts] : classes) sum += counts.f1();
  return classes.empty() ? 0 : sum / static_cast<double>(classes.size());
}

/// The F1 of one class against all others.
inline double binary_f1(std::span<const Index> predicted, std::span<const Index> labels, Index positive = 1) {
  return detail::count_by_class("binary_f1", predicted, labels)[positive].f1();
}

/// The F1 of whole entities, from each sentence's IOB or IOBES tags. An entity needs its exact tokens and type.
inline double entity_f1(std::span<const std::vector<std::string>> predicted,
                        std::span<const std::vector<std::string>> tags) {
  detail::require_same_count("entity_f1", predicted.size(), tags.size());
  detail::MatchCounts counts;
  for (std::size_t i = 0; i < tags.size(); ++i) {
    require(predicted[i].size() == tags[i].size(), "entity_f1: each tag needs one prediction, got ",
            predicted[i].size(), " for the ", tags[i].size(), " of sentence ", i);
    counts.add(detail::tagged_spans(predicted[i]), detail::tagged_spans(tags[i]));
  }
  return counts.f1();
}

/// 1 if the prediction has the words of any answer by SQuAD's rules, else 0. With no answers, "" is right.
inline double exact_match(std::string_view predicted, std::span<const std::string> answers) {
  const std::vector<std::string> words = detail::answer_words("exact_match", predicted);
  const auto matches = [&](const std::string& answer) { return detail::answer_words("exact_match", answer) == words; };
  return (answers.empty() ? words.empty() : std::ranges::any_of(answers, matches)) ? 1 : 0;
}

/// The best F1 between the prediction's words and an answer's, by SQuAD's rules. With no answers, "" is right.
inline double token_f1(std::string_view predicted, std::span<const std::string> answers) {
  const std::vector<std::string> words = detail::answer_words("token_f1", predicted);
  double best = answers.empty() && words.empty() ? 1 : 0;
  for (const std::string& answer : answers) {
    detail::MatchCounts counts;
    counts.add(words, detail::answer_words("token_f1", answer));
    best = std::max(best, counts.f1());
  }
  return best;
}

/// The linear correlation, or 0 where one side is constant.
inline double pearson(std::span<const double> a, std::span<const double> b) {
  detail::require_paired_numbers("pearson", a, b);
  return std::clamp(sum(detail::unit_deviations(a) * detail::unit_deviations(b)).item(), -1.0, 1.0);
}

/// The correlation of the ranks, or 0 where one side is constant.
inline double spearman(std::span<const double> a, std::span<const double> b) {
  detail::require_paired_numbers("spearman", a, b);
  return pearson(detail::mean_ranks(a), detail::mean_ranks(b));
}

/// From a mean cross-entropy in nats.
inline double perplexity(double mean_loss) { return std::exp(mean_loss); }

}  // namespace heed
