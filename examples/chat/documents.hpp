#pragma once

// Retrieval: the passages whose meaning is nearest to a question's.

#include "heed/pretrained/sentence_encoder.hpp"
#include "passages.hpp"

namespace chat {

struct RetrievalOptions {
  std::string encoder = "sentence-transformers/all-MiniLM-L6-v2";
  heed::Index passages = 2;
  double min_similarity = 0.35;  ///< A cosine. Without a limit, even a greeting would get passages.
};

class Documents {
 public:
  Documents(const heed::Path& folder, const RetrievalOptions& options)
      : options_(options),
        passages_(read_passages(folder)),
        encoder_(heed::SentenceEncoder::load(options.encoder, {.hub = {.show_progress = true}})) {
    encoder_.normalize = true;
    std::vector<std::string> texts(passages_.size());
    std::ranges::transform(passages_, texts.begin(), &Passage::text);
    vectors_ = encoder_(texts);
  }

  /// Their texts, best first. It tells the user which they are.
  std::vector<std::string> find(const std::string& question) const {
    const heed::Index count = std::min(options_.passages, std::ssize(passages_));
    const auto [scores, rows] = topk(linear(encoder_(std::vector{question})[0], vectors_), count);
    std::vector<std::string> texts;
    for (heed::Index rank = 0; rank < count && scores.at({rank}) >= options_.min_similarity; ++rank) {
      const Passage& passage = passages_[heed::to_size(rows.at({rank}))];
      note("source: ", passage.source, ", \"", shortened(passage.text, 60), '"');
      texts.push_back(passage.text);
    }
    return texts;
  }

 private:
  RetrievalOptions options_;
  std::vector<Passage> passages_;
  heed::SentenceEncoder encoder_;
  heed::Tensor<float> vectors_;  // [passages, size]
};

}  // namespace chat
