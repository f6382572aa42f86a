#pragma once

// The usual recipe for a pretrained model, on the one training loop.

#include "heed/optim/adam.hpp"
#include "heed/pretrained/model.hpp"
#include "heed/train/loop.hpp"

namespace heed {

/// AdamW, whose rate rises and then falls in straight lines. Biases and norms do not decay.
struct FitOptions {
  double lr = 5e-5;            ///< The learning rate.
  Index batch_size = 16;       ///< In examples.
  double weight_decay = 0.01;  ///< Of the matrices.
  double warmup = 0.06;        ///< A share of the steps.
  double beta2 = 0.999;        ///< How much of the mean of the gradients' squares stays at each step.
  double max_grad_norm = 1;    ///< Unless `loop` has one.
  std::uint64_t seed = 0;      ///< Of the order of the examples.
  TrainOptions loop{};         ///< For `train`.

  /// The options for the training batches.
  BatchOptions shuffled() const { return {.batch_size = batch_size, .shuffle = true, .seed = seed}; }
};

/// The optimiser of that recipe, for the weights that are not frozen.
inline optim::AdamW<float> recipe_optimizer(const std::vector<Tensor<float>>& parameters, const FitOptions& options,
                                            Index steps) {
  require(0 <= options.warmup && options.warmup <= 1, "fit: warmup must be from 0 to 1, got ", options.warmup);
  std::vector<Tensor<float>> matrices;
  std::vector<Tensor<float>> vectors;
  for (const Tensor<float>& parameter : parameters) {
    if (parameter.requires_grad()) (parameter.dim() > 1 ? matrices : vectors).push_back(parameter);
  }
  require(!matrices.empty() || !vectors.empty(), "fit: every weight is frozen or quantised");
  optim::AdamW<float> optimizer(matrices,
                                {.lr = options.lr, .beta2 = options.beta2, .weight_decay = options.weight_decay});
  optimizer.add_group(vectors, {.lr = options.lr, .beta2 = options.beta2, .weight_decay = 0});
  optimizer.schedule = optim::linear_decay(
      {.warmup_steps = std::llround(options.warmup * static_cast<double>(steps)), .total_steps = steps});
  return optimizer;
}

/// Writes a model into a run's folder. With LoRA that is the merged model, and the adapter alone is in `adapter/`.
inline void save_in_run(const Pretrained& model, const RunFolder& folder) {
  model.save(folder.path());
  const Path adapter = folder.path() / "adapter";
  if (model.has_lora()) return model.save_adapter(adapter);
  for (const char* stale : {"adapter_config.json", "adapter_model.safetensors"}) detail::remove_file(adapter / stale);
}

/// `train` with that recipe. Of all that learns in `model`, the folder gets `kept`, as transformers loads it.
template <nn::Module Model, BatchSource Training, ObjectiveFor<Model, Training> Objective, class Validation>
Json fit(Model& model, const Pretrained& kept, Objective objective, Training& training, Validation&& validation,
         const RunFolder& folder, const FitOptions& options) {
  require(training.size() > 0, "fit: there is no example to train on");
  auto optimizer = recipe_optimizer(nn::parameters(model), options, options.loop.total_steps(training.size()));
  TrainOptions loop = options.loop;
  if (loop.max_grad_norm == 0) loop.max_grad_norm = options.max_grad_norm;
  if (!loop.save_model) loop.save_model = [&] { save_in_run(kept, folder); };
  return train(model, objective, optimizer, training, std::forward<Validation>(validation), folder, loop);
}

}  // namespace heed
