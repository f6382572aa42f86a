#pragma once

// From the name of a tensor in heed to its name and layout in a checkpoint.

#include "heed/pretrained/family.hpp"

namespace heed::detail {

/// Where a checkpoint may keep a tensor, best first. Each `theirs` is a whole name, as a checkpoint with this head has
/// it.
inline std::vector<WeightName> stored_names(const CheckpointNames& model, const std::string& name) {
  const std::size_t first_digit = std::min(name.find_first_of("0123456789"), name.size());
  const std::string layer = name.substr(first_digit, name.find('.', first_digit) - first_digit);
  const auto numbered = [&](std::string pattern) {
    const std::size_t mark = pattern.find('#');
    return mark == std::string::npos ? pattern : pattern.replace(mark, 1, layer);
  };
  const bool in_head = is_in_head(name);
  std::vector<WeightName> found;
  for (WeightName entry : in_head ? model.head_names : model.names) {
    entry.ours = numbered(entry.ours);
    if (!(name + '.').starts_with(entry.ours + '.')) continue;
    if (!found.empty() && entry.ours.size() < found[0].ours.size()) continue;
    if (!found.empty() && entry.ours.size() > found[0].ours.size()) found.clear();
    entry.theirs = (in_head ? "" : model.prefix) + numbered(entry.theirs) + name.substr(entry.ours.size());
    // PEFT stores both factors as [out, in], and one `lora_A` for all the parts.
    if (name.find(".lora_") != std::string::npos) entry.transposed = false;
    if (name.ends_with(".lora_A.weight")) entry.part = 0, entry.parts = 1;
    found.push_back(entry);
  }
  return found;
}

/// The shape in which a checkpoint has a tensor, with any others that it is joined to.
inline Shape stored_shape(const WeightName& name, const Shape& ours) {
  if (name.row) return {1, ours[0]};
  const Shape joined = ours.with(0, ours[0] * name.parts);
  return name.transposed && ours.rank() == 2 ? Shape{joined[1], joined[0]} : joined;
}

/// The view of such a stored tensor that is ours.
inline Tensor<float> our_part(const WeightName& name, const Tensor<float>& stored) {
  if (name.row) return stored[0];
  const Tensor<float> joined = name.transposed && stored.dim() == 2 ? stored.transpose(0, 1) : stored;
  const Index size = joined.size(0) / name.parts;
  return name.parts == 1 ? joined : joined.slice(0, name.part * size, (name.part + 1) * size);
}

}  // namespace heed::detail
