#pragma once

// All that a run needs to go on, as one safetensors file: "model.NAME", "optimizer.SLOT.BUFFER", and the rest as JSON
// in the metadata.

#include "heed/io/weights.hpp"
#include "heed/optim/optimizer.hpp"

namespace heed {

/// Where a run stands, beside its weights and its optimiser.
struct TrainingState {
  Index step = 0;                  ///< How many were taken.
  Index best_step = 0;             ///< The step of the saved model, or 0 if there is none yet.
  Json best = Json::object();      ///< That model's validation figures.
  Json settings = Json::object();  ///< What a resumed run must not change.
};

namespace detail {

inline constexpr int checkpoint_version = 1;

/// Gives `use` a checkpoint's description, and turns what is wrong with that into an error that names the file.
template <class Use>
auto with_description(const SafetensorsReader& file, Use use) {
  const std::string path = file.path().string();
  require(file.metadata().contains("heed_checkpoint"), path, ": this is not a checkpoint");
  try {
    const Json description = parse_json(file.metadata().at("heed_checkpoint"), path);
    require(description.at("version") == checkpoint_version, path, ": a checkpoint of version ",
            description.at("version"), " needs a newer heed");
    return use(description);
  } catch (const Json::exception& error) {
    fail(path, ": the checkpoint is damaged: ", error.what());
  } catch (const std::range_error& error) {
    fail(path, ": the checkpoint is damaged: ", error.what());
  }
}

inline std::uint64_t number_at(const Json& object, const char* key, std::uint64_t most = UINT64_MAX) {
  const Json& number = object.at(key);
  if (!number.is_number_unsigned() || number.get<std::uint64_t>() > most)
    throw std::range_error(to_text(key, " must be a whole number from 0 to ", most, ", got ", number));
  return number.get<std::uint64_t>();
}

/// A count that is far from overflowing.
inline Index count_at(const Json& object, const char* key) {
  return static_cast<Index>(number_at(object, key, std::uint64_t{1} << 56));
}

inline TrainingState state_in(const Json& description) {
  return {count_at(description, "step"), count_at(description, "best_step"),
          description.at("best").get<Json::object_t>(), description.at("settings").get<Json::object_t>()};
}

}  // namespace detail

/// Replaces the file whole or not at all. It includes the position of the random stream.
inline void save_checkpoint(const Path& path, const std::vector<nn::NamedTensor<float>>& weights,
                            const optim::Optimizer<float>& optimizer, const TrainingState& state) {
  SafetensorsWriter file;
  detail::add_weights(file, "model.", weights);
  Json slots = Json::array();
  for (const auto& slot : optimizer.slots()) {
    for (std::size_t i = 0; i < slot.buffers.size(); ++i)
      file.add(to_text("optimizer.", slots.size(), '.', i), slot.buffers[i]);
    slots.push_back({{"steps", slot.steps}, {"buffers", slot.buffers.size()}});
  }
  const RandomState random = random_state();
  file.metadata["heed_checkpoint"] = Json{{"version", detail::checkpoint_version},
                                          {"step", state.step},
                                          {"best_step", state.best_step},
                                          {"best", state.best},
                                          {"settings", state.settings},
                                          {"random", {{"seed", random.seed}, {"draws", random.draws}}},
                                          {"optimizer", {{"steps", optimizer.steps()}, {"slots", slots}}}}
                                         .dump();
  file.save(path);
}

/// Restores the weights, the optimiser and the random stream. After an error none of them has changed.
inline TrainingState load_checkpoint(const Path& path, const std::vector<nn::NamedTensor<float>>& weights,
                                     optim::Optimizer<float>& optimizer) {
  const SafetensorsReader file(path);
  return detail::with_description(file, [&](const Json& description) {
    TrainingState state = detail::state_in(description);
    const RandomState random{detail::number_at(description.at("random"), "seed"),
                             detail::count_at(description.at("random"), "draws")};
    const Index steps = detail::count_at(description.at("optimizer"), "steps");
    std::vector<Tensor<float>> values = detail::read_weights(file, "model.", weights);
    const Json& saved = description.at("optimizer").at("slots");
    auto slots = optimizer.slots();
    require(saved.size() == slots.size(), path.string(), ": it is for an optimiser of ", saved.size(),
            " parameters, got one of ", slots.size());
    for (std::size_t index = 0; index < slots.size(); ++index) {
      auto& slot = slots[index];
      slot.steps = detail::count_at(saved.at(index), "steps");
      slot.buffers.clear();
      while (std::ssize(slot.buffers) < detail::count_at(saved.at(index), "buffers")) {
        const std::string name = to_text("optimizer.", index, '.', slot.buffers.size());
        require(file.shape(name) == slot.parameter.shape(), path.string(), ": ", name, " must have shape ",
                slot.parameter.shape(), ", got ", file.shape(name));
        slot.buffers.push_back(file.read<float>(name));
      }
    }
    detail::assign_weights(weights, std::move(values));
    optimizer.slots() = std::move(slots);
    optimizer.set_steps(steps);
    set_random_state(random);
    return state;
  });
}

}  // namespace heed
