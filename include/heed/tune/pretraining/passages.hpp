#pragma once

#include "heed/data/corpus.hpp"
#include "heed/tune/pretraining/noise.hpp"

namespace heed {

/// A corpus cut into passages of whole sentences, each from one document and of a bounded length. A longer sentence
/// comes in pieces, so every token is in one passage. It holds their bounds, and reads the tokens when asked.
class Passages {
 public:
  /// It takes the tokens from `first` up to `last`, which are all unless given.
  Passages(Corpus corpus, Index most_tokens, Index first = 0, Index last = std::numeric_limits<Index>::max())
      : corpus_(std::move(corpus)), most_tokens_(most_tokens), starts_{first} {
    require(most_tokens > 1, "Passages: a passage must have room for two tokens, got ", most_tokens);
    last = std::min(last, std::ssize(corpus_.tokens()));
    require(0 <= first && first <= last, "Passages: the first token must be from 0 to ", last, ", got ", first);
    while (starts_.back() < last) {
      const Index start = starts_.back();
      const Index limit = std::min({start + most_tokens, last, *after(corpus_.document_starts(), start)});
      const Index sentence_end = after(corpus_.sentence_starts(), limit)[-1];
      starts_.push_back(sentence_end > start ? sentence_end : limit);
    }
  }

  /// How many there are.
  Index size() const { return std::ssize(starts_) - 1; }
  /// In each.
  Index most_tokens() const { return most_tokens_; }

  /// One passage's sentences.
  Passage operator[](Index index) const {
    const auto tokens = corpus_.tokens().begin();
    Passage sentences;
    for (Index start = starts_.at(to_size(index)), end = starts_.at(to_size(index) + 1); start < end;) {
      const Index stop = std::min(end, *after(corpus_.sentence_starts(), start));
      sentences.emplace_back(tokens + std::exchange(start, stop), tokens + stop);
    }
    return sentences;
  }

  /// The number of a passage's document.
  Index document(Index index) const {
    return after(corpus_.document_starts(), starts_.at(to_size(index))) - corpus_.document_starts().begin() - 1;
  }

 private:
  static std::span<const Index>::iterator after(std::span<const Index> starts, Index token) {
    return std::ranges::upper_bound(starts, token);
  }

  Corpus corpus_;
  Index most_tokens_;
  std::vector<Index> starts_;
};

/// The loss, in nats a token, of a model that knows only how frequent each token is.
inline double unigram_entropy(const Corpus& corpus) {
  std::vector<double> counts;
  for (const std::int32_t id : corpus.tokens()) {
    counts.resize(std::max(counts.size(), to_size(id) + 1));
    ++counts[to_size(id)];
  }
  const auto total = static_cast<double>(corpus.tokens().size());
  double entropy = 0;
  for (const double count : counts) entropy -= count > 0 ? count / total * std::log(count / total) : 0;
  return entropy;
}

/// Two texts, and whether they are as they were written: `label` is 0 if so and 1 if not, as in transformers. A passage
/// of one sentence has no second text, and `ignored_label`.
struct SentencePair {
  std::vector<Index> first;   ///< Its ids.
  std::vector<Index> second;  ///< Likewise.
  Index label;                ///< 0, 1 or `ignored_label`.
};

/// A passage cut between two of its sentences. Half the time the parts change places (ALBERT).
inline SentencePair sentence_order_pair(const Passage& passage, RandomKey key, bool may_swap = true) {
  if (passage.size() < 2) return {flattened(passage), {}, ignored_label};
  const auto cut = to_size(1 + key.below(std::ssize(passage) - 1, 0));
  SentencePair pair{flattened(std::span(passage).first(cut)), flattened(std::span(passage).subspan(cut)),
                    may_swap ? key.below(2, 1) : 0};
  if (pair.label == 1) std::swap(pair.first, pair.second);
  return pair;
}

/// The same, but half the time the second part comes from elsewhere: another document, if a few tries find one (BERT).
inline SentencePair next_sentence_pair(const Passages& passages, Index index, RandomKey key) {
  SentencePair pair = sentence_order_pair(passages[index], key, false);
  if (pair.label == ignored_label || passages.size() < 2 || key.below(2, 1) == 0) return pair;
  Index other = index;
  for (Index attempt = 0; attempt < 16 && (attempt == 0 || passages.document(other) == passages.document(index) ||
                                           passages[other].size() < 2);
       ++attempt)
    other = (index + 1 + key.split(2).below(passages.size() - 1, attempt)) % passages.size();

  // Like a true second part, it is the last sentences of a passage, so that neither its ends nor its length tell.
  const Passage source = passages[other];
  const auto room = to_size(passages.most_tokens()) - pair.first.size();
  const std::size_t wanted = std::exchange(pair.second, {}).size();
  for (auto sentence = source.rbegin(); sentence != source.rend(); ++sentence) {
    const std::size_t size = pair.second.size();
    if (size > 0 && (size + sentence->size() / 2 > wanted || size + sentence->size() > room)) break;
    pair.second.insert(pair.second.begin(), sentence->begin(), sentence->end());
  }
  pair.second.resize(std::min(pair.second.size(), room));
  pair.label = 1;
  return pair;
}

}  // namespace heed
