#pragma once

// What T5 and BART share.

#include "heed/pretrained/family.hpp"

namespace heed::families {

/// A text's class comes from the decoder's last token.
inline void add_encoder_decoder_head(Blueprint& model, const Request& request, Index width) {
  TaskHead& head = model.network.head;
  const double dropout = request.config.number("classifier_dropout", 0);
  switch (request.task) {
    case Task::features: return;
    case Task::seq2seq_lm:
      head.out = request.vocabulary_head(model.network, false);
      return model.head_names.push_back({"head.out", "lm_head"});
    case Task::classification:
      head = {.pooling = TaskHead::Pooling::last,
              .input_dropout = dropout,
              .dense = request.linear(width, width),
              .activation = Activation::tanh};
      model.head_names.push_back({"head.dense", "classification_head.dense"});
      return request.plain_head(model, width, dropout, "classification_head.out_proj");
    case Task::question_answering: return request.plain_head(model, width, 0, "qa_outputs");
    case Task::tagging:
      if (!model.network.decoder) return request.plain_head(model, width, dropout, "classifier");
      [[fallthrough]];
    default: request.no_such_head();
  }
}

}  // namespace heed::families
