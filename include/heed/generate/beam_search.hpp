#pragma once

// The state of a beam search. Greedy decoding and sampling are searches with one beam.

#include "heed/generate/options.hpp"
#include "heed/ops.hpp"

namespace heed {

/// What one prompt was continued with.
struct Generated {
  std::vector<Index> tokens{};                              ///< The new ones, without the end mark.
  double score = -std::numeric_limits<double>::infinity();  ///< The end mark counts; the prompt does not.
};

namespace detail {

/// The search for one sequence of the batch.
class BeamSearch {
 public:
  struct Beam {
    std::vector<Index> tokens{};  // With the prompt.
    double log_probability = 0;
    Index row = 0;  // The row of the last step that it continues.
  };

  /// Those still growing, best first. None are left once the search is over.
  std::vector<Beam> beams;

  BeamSearch(Index index, const std::vector<Index>& prompt)
      : beams{{prompt}}, index_(index), prompt_length_(std::ssize(prompt)) {}

  Continuation continuation(const std::vector<Index>& tokens) const { return {index_, tokens, prompt_length_}; }

  /// Extends the beams, which are the rows from `first_row` on, by their likeliest tokens.
  void advance(const TopK<float>& top, Index first_row, const GenerateOptions& options) {
    const auto width = to_size(options.beams);
    const Index length = std::ssize(beams[0].tokens) - prompt_length_ + 1;
    const auto score = [&](double sum) { return sum / std::pow(static_cast<double>(length), options.length_penalty); };
    std::vector<Beam> next;
    for (std::size_t rank = 0; const Candidate& candidate : candidates(top, first_row)) {
      const bool ends = std::count(options.end_ids.begin(), options.end_ids.end(), candidate.token) > 0;
      std::vector<Index> tokens = beams[to_size(candidate.row - first_row)].tokens;
      if (!ends) tokens.push_back(candidate.token);
      if (!ends && width == 1 && options.on_token) options.on_token(index_, candidate.token);
      if (!ends && length < options.max_new_tokens &&
          !(options.should_stop && options.should_stop(continuation(tokens)))) {
        next.push_back({std::move(tokens), candidate.log_probability, candidate.row});
      } else if (rank < width) {
        finish({{tokens.begin() + prompt_length_, tokens.end()}, score(candidate.log_probability)}, width);
      }
      ++rank;
      if (next.size() == width || width == 1) break;
    }
    // As in transformers, the search stops when the best beam, scored now, would not displace a finished one.
    const bool hopeless = !next.empty() && finished_.size() == width &&
                          (options.early_stopping || score(next[0].log_probability) <= finished_.back().score);
    beams = hopeless ? std::vector<Beam>() : std::move(next);
  }

  Generated best() const { return finished_.empty() ? Generated() : finished_[0]; }

 private:
  struct Candidate {
    double log_probability;
    Index row;
    Index token;
  };

  std::vector<Candidate> candidates(const TopK<float>& top, Index first_row) const {
    const Index count = top.indices.size(1);
    std::vector<Candidate> all;
    for (Index row = first_row; const Beam& beam : beams) {
      for (Index i = row * count; i < (row + 1) * count; ++i) {
        const double value = top.values.data()[i];
        require(!std::isnan(value), "generate: the model gave NaN");
        if (std::isfinite(value)) all.push_back({beam.log_probability + value, row, top.indices.data()[i]});
      }
      ++row;
    }
    std::ranges::sort(all, {},
                      [](const Candidate& each) { return std::tuple(-each.log_probability, each.row, each.token); });
    return all;
  }

  void finish(Generated done, std::size_t width) {
    const auto worse = std::find_if(finished_.begin(), finished_.end(),
                                    [&](const Generated& other) { return other.score < done.score; });
    finished_.insert(worse, std::move(done));
    finished_.resize(std::min(finished_.size(), width));
  }

  Index index_;
  Index prompt_length_;
  std::vector<Generated> finished_;  // Best first.
};

}  // namespace detail

}  // namespace heed
