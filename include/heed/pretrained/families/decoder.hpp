#pragma once

// What decoder-only models share.

#include "heed/pretrained/family.hpp"

namespace heed::families {

/// A text's class comes from its last token, which alone has seen all of it.
inline void add_decoder_head(Blueprint& model, const Request& request, Index width, bool tied_by_default,
                             const std::string& tagger) {
  const Config& config = request.config;
  switch (request.task) {
    case Task::features: return;
    case Task::causal_lm:
      model.network.head.out = request.vocabulary_head(model.network, false, tied_by_default);
      return model.head_names.push_back({"head.out", "lm_head"});
    case Task::classification:
      model.network.head.pooling = TaskHead::Pooling::last;
      return request.plain_head(model, width, 0, "score", false);
    case Task::tagging:
      return request.plain_head(model, width, config.number("classifier_dropout", config.number("hidden_dropout", 0.1)),
                                tagger);
    case Task::question_answering: return request.plain_head(model, width, 0, "qa_outputs");
    default: request.no_such_head();
  }
}

}  // namespace heed::families
