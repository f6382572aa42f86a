#pragma once

#include "heed/data/batches.hpp"
#include "heed/data/pair_batch.hpp"
#include "heed/pretrained/network.hpp"
#include "heed/text/token_batch.hpp"

namespace heed {

/// One example as ids. Each objective says which of the fields it reads.
struct Sample {
  std::vector<Encoding> inputs{};  ///< One; or one for each choice, or for each of two texts that are compared.
  std::vector<Index> labels{};     ///< Of tokens.
  Index label = 0;                 ///< Of the whole.
  std::vector<float> scores{};     ///< Targets that are numbers, such as a teacher's logits.
};

/// A batch, as objectives take it.
using Samples = std::span<const Sample>;

/// A source of batches for `fit`.
using SampleBatches = Batches<Sample, std::vector<Sample>>;

/// Deals samples into batches.
inline SampleBatches batches_of(std::vector<Sample> samples, const BatchOptions& options = {}) {
  return {std::move(samples), [](Samples some) { return std::vector(some.begin(), some.end()); }, options};
}

/// All the samples' inputs, a row each.
inline ModelInputs inputs_of(Samples samples) {
  std::vector<Encoding> rows;
  for (const Sample& sample : samples) {
    for (const Encoding& input : sample.inputs) rows.push_back({input.ids, input.type_ids});
  }
  const TokenBatch batch = pad(rows);
  return {batch.ids, batch.type_ids, batch.padding};
}

/// One field of each example.
template <class Example, class Field>
std::vector<Field> each(std::span<const Example> examples, Field Example::* field) {
  std::vector<Field> values;
  values.reserve(examples.size());
  for (const Example& example : examples) values.push_back(example.*field);
  return values;
}

/// The samples' `labels` or `scores`, end to end. That is how the tokens of a batch are packed.
template <class T>
Tensor<T> joined(Samples samples, std::vector<T> Sample::* field) {
  std::vector<T> all;
  for (const Sample& sample : samples) all.insert(all.end(), (sample.*field).begin(), (sample.*field).end());
  return tensor(all);
}

}  // namespace heed
