#pragma once

#include <memory>

#include "heed/nn/module.hpp"

namespace heed::nn {

/// What can be called with a tensor, and gives one.
template <class Inner, class T>
concept TensorFunction = std::is_invocable_r_v<Tensor<T>, Inner&, const Tensor<T>&>;

/// Holds any module or function from a tensor to a tensor, so that one can be chosen or replaced at run time.
template <Real T = float>
class Layer {
 public:
  template <class Inner>
    requires(!std::same_as<Inner, Layer> && TensorFunction<Inner, T>)
  Layer(Inner inner) : held_(new Holding<Inner>(std::move(inner))) {}

  static void members(Layer& self, detail::Walker& visit) { self.held_->walk(visit); }

  /// The tail is fused if what is held takes one, and follows it if not.
  Tensor<T> operator()(const Tensor<T>& x, const Tail<T>& tail = {}) const { return held_->call(x, tail); }

  /// What is held, if you know its type.
  template <class Inner>
  Inner& as() {
    auto* holding = dynamic_cast<Holding<Inner>*>(held_.get());
    require(holding != nullptr, "Layer::as: the layer holds another type");
    return holding->inner;
  }

  template <class Inner>
  const Inner& as() const {
    return const_cast<Layer&>(*this).as<Inner>();
  }

 private:
  struct Held {
    virtual ~Held() = default;
    virtual void walk(detail::Walker& visit) = 0;
    virtual Tensor<T> call(const Tensor<T>& x, const Tail<T>& tail) = 0;
  };

  template <class Inner>
  struct Holding final : Held {
    Inner inner;

    explicit Holding(Inner&& value) : inner(std::move(value)) {}

    void walk(detail::Walker& visit) override {
      if constexpr (Module<Inner>) visit("", inner);
    }

    Tensor<T> call(const Tensor<T>& x, const Tail<T>& tail) override {
      if constexpr (std::is_invocable_v<Inner&, const Tensor<T>&, const Tail<T>&>) {
        return inner(x, tail);
      } else {
        return apply_tail(inner(x), tail);
      }
    }
  };

  std::unique_ptr<Held> held_;
};

/// Layers in a row, named by their positions: `Sequential<float> mlp{Linear<float>{4, 8}, ReLU{}, Dropout{0.1}}`.
template <Real T = float>
struct Sequential : MoveOnly {
  std::vector<Layer<T>> layers;  ///< You may add more.

  template <class... Layers>
    requires((sizeof...(Layers) != 1 || !(std::same_as<Layers, Sequential> && ...)) &&
             (std::constructible_from<Layer<T>, Layers> && ...))
  Sequential(Layers... each) {
    (layers.emplace_back(std::move(each)), ...);
  }

  static void members(auto& self, auto&& visit) { visit("", self.layers); }

  /// Passes `x` through each in turn.
  Tensor<T> operator()(Tensor<T> x) const {
    for (const Layer<T>& layer : layers) x = layer(x);
    return x;
  }
};

}  // namespace heed::nn
