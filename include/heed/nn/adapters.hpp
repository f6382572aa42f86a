#pragma once

// Small layers that learn while the model around them stays frozen.

#include "heed/nn/layers.hpp"

namespace heed::nn {

/// The size of a `Lora`.
struct LoraOptions {
  Index rank = 8;      ///< Of the change.
  double alpha = 16;   ///< The change is multiplied by alpha / rank.
  double dropout = 0;  ///< On its input.
};

/// A learned change of low rank to a weight. It starts as no change.
template <Real T = float>
struct Lora final : Adapter<T> {
  Tensor<T> down;   ///< [rank, in]
  Tensor<T> up;     ///< [out, rank]
  double scale;     ///< alpha / rank
  Dropout dropout;  ///< On the change's input.

  Lora(const Linear<T>& base, const LoraOptions& options)
      : scale(options.alpha / static_cast<double>(options.rank)), dropout(options.dropout) {
    require(options.rank > 0 && std::isfinite(scale), "Lora: the rank must be positive and alpha finite, got ",
            options.rank, " and ", options.alpha);
    down = Linear<T>(base.weight.size(1), options.rank, {.bias = false}).weight;
    up = init::constant<T>({base.weight.size(0), options.rank}, 0);
  }

  void parts(Visitor& visit) override {
    visit("lora_A.weight", down);
    visit("lora_B.weight", up);
    visit("lora_dropout", dropout);
  }

  Tensor<T> operator()(const Linear<T>& base, const Tensor<T>& x, const Tail<T>& tail) const override {
    const Tensor<T> narrow = linear(dropout(x), down) * scale;
    return apply_tail(linear(narrow, up, {}, {.residual = linear(x, base.weight, base.bias)}), tail);
  }

  /// The weight that gives the same results alone.
  Tensor<T> merged(const Linear<T>& base) const { return base.weight + matmul(up * scale, down); }
};

/// A narrow feed-forward with a residual connection, after a projection (Houlsby et al., 2019). It starts as no change.
template <Real T = float>
struct Bottleneck final : Adapter<T> {
  FeedForward<T> layer;  ///< It reads the projection's result.

  Bottleneck(const Linear<T>& base, Index size) : layer(base.weight.size(0), size, {Activation::gelu}) {
    layer.down = {size, base.weight.size(0), {.init_std = 0}};
  }

  void parts(Visitor& visit) override { visit("bottleneck", layer); }

  Tensor<T> operator()(const Linear<T>& base, const Tensor<T>& x, const Tail<T>& tail) const override {
    const Tensor<T> y = linear(x, base.weight, base.bias);
    return apply_tail(layer(y, {.residual = y}), tail);
  }
};

/// Freezes a module, and gives an adapter `Kind(linear, settings)` to each `Linear` whose name is `wanted`. Layers that
/// share a weight share their adapter. After an error nothing has changed.
///
///     adapt<Lora>(model, [](const std::string& name) { return name.ends_with(".query"); }, LoraOptions{.rank = 4});
template <template <Real> class Kind, Real T = float, Module M, class Settings>
void adapt(M& module, FunctionRef<bool(const std::string&)> wanted, const Settings& settings) {
  const auto linears = named_modules<Linear<T>>(module);
  std::unordered_map<const void*, std::shared_ptr<Adapter<T>>> by_weight;
  for (const auto& [name, layer] : linears) {
    require(!layer->adapter, "adapt: ", name, " has an adapter already");
    if (wanted(name) && !by_weight.contains(detail::identity(layer->weight)))
      by_weight[detail::identity(layer->weight)] = std::make_shared<Kind<T>>(*layer, settings);
  }
  require(!by_weight.empty(), "adapt: no Linear has a name that is wanted");
  for_each_tensor(module, [&](const std::string& name, const auto& tensor) {
    const auto owns = [&](const auto& named) { return static_cast<const void*>(&named.module->weight) == &tensor; };
    require(!by_weight.contains(detail::identity(tensor)) || std::ranges::any_of(linears, owns), "adapt: ", name,
            " is tied to a wanted Linear, and would not see its adapter");
  });
  freeze(module);
  for (const auto& [name, layer] : linears) {
    if (const auto found = by_weight.find(detail::identity(layer->weight)); found != by_weight.end())
      layer->adapter = found->second;
  }
}

/// A layer's adapter if it is of that kind, and otherwise null.
template <template <Real> class Kind, Real T>
Kind<T>* adapter_of(const Linear<T>& layer) {
  return dynamic_cast<Kind<T>*>(layer.adapter.get());
}

/// Adds each `Lora` into its weight and removes it, so that the module runs as fast as before. It stays frozen.
template <Real T = float, Module M>
void merge_lora(M& module) {
  const auto guard = no_grad();
  std::unordered_map<const void*, bool> merged;
  for (const auto& [name, layer] : named_modules<Linear<T>>(module)) {
    const Lora<T>* lora = adapter_of<Lora>(*layer);
    if (lora == nullptr) continue;
    if (!std::exchange(merged[detail::identity(layer->weight)], true)) layer->weight.copy_(lora->merged(*layer));
    layer->adapter.reset();
  }
}

}  // namespace heed::nn
