#pragma once

// A module is any type with one function that lists its parts. Everything here follows from that list:
//
//     static void members(auto& self, auto&& visit) {
//       visit("embed", self.embed);
//       visit("layers", self.layers);
//     }
//
// A part is a real tensor, a module, or a vector, array, optional or smart pointer of those.

#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <unordered_map>

#include "heed/ops.hpp"

namespace heed::nn {
namespace detail {
using namespace heed::detail;

class Walker;
}  // namespace detail

/// The type of `visit`, for a function that cannot be a template.
using Visitor = detail::Walker;

/// A type with `static void members(auto& self, auto&& visit)`, which calls `visit(name, part)` for each part.
template <class M>
concept Module = requires(std::remove_const_t<M>& module, detail::Walker& visit) { M::members(module, visit); };

/// The base of layers with weights. A copy would share them, and tie two layers by accident.
struct MoveOnly {
  MoveOnly() = default;
  MoveOnly(MoveOnly&&) = default;
  MoveOnly& operator=(MoveOnly&&) = default;
};

namespace detail {

/// Goes through a module's parts, depth first. It is one type for all purposes, so a type-erased layer can take it.
class Walker {
 public:
  FunctionRef<void(const std::string&, Tensor<float>&)> on_float{};
  FunctionRef<void(const std::string&, Tensor<double>&)> on_double{};
  FunctionRef<void(bool&)> on_training{};
  FunctionRef<void(const std::string&, const std::type_info&, void*)> on_module{};

  template <class Part>
  void operator()(std::string_view name, Part& part) {
    const std::size_t outer = path_.size();
    path_.append(outer > 0 && !name.empty() ? "." : "").append(name);
    if constexpr (std::same_as<Part, Tensor<float>>) {
      if (on_float && part.defined()) on_float(path_, part);
    } else if constexpr (std::same_as<Part, Tensor<double>>) {
      if (on_double && part.defined()) on_double(path_, part);
    } else if constexpr (Module<Part>) {
      if constexpr (requires { part.training = true; }) {
        if (on_training) on_training(part.training);
      }
      if (on_module) on_module(path_, typeid(Part), &part);
      Part::members(part, *this);
    } else if constexpr (requires { part.begin(); }) {
      for (Index index = 0; auto& item : part) (*this)(std::to_string(index++), item);
    } else {
      static_assert(
          requires { *part; }, "members: visit takes a float or double tensor, a module, or a container of those");
      if (part) (*this)("", *part);
    }
    path_.resize(outer);
  }

 private:
  std::string path_;
};

template <Module M>
void for_each_mode(M& module, FunctionRef<void(bool&)> use) {
  Walker walker;
  walker.on_training = use;
  walker("", module);
}

/// The same for the handles of one tensor, and different for others.
template <class T>
const void* identity(const Tensor<T>& tensor) {
  return &tensor.shape();
}

/// Whether a tensor is a weight, frozen or not, and no constant.
template <class T>
bool is_learned(const Tensor<T>& tensor) {
  return TensorAccess::node(tensor) != nullptr;
}

/// Makes `value` a weight, a frozen one or a constant, as `model` is.
template <class T>
Tensor<T> learning_like(const Tensor<T>& model, Tensor<T> value) {
  return is_learned(model) ? value.requires_grad_().requires_grad_(model.requires_grad()) : value;
}

}  // namespace detail

/// Calls `use(name, tensor)` for each tensor of a module, with names such as "encoder.layers.0.norm.weight".
/// A tied tensor comes once for each of its names.
template <Module M, class Use>
void for_each_tensor(M& module, Use use) {
  detail::Walker walker;
  walker.on_float = use;
  walker.on_double = use;
  walker("", module);
}

template <Module M, class Use>
void for_each_tensor(const M& module, Use use) {
  for_each_tensor(const_cast<M&>(module), [&](const std::string& name, const auto& tensor) { use(name, tensor); });
}

/// A part of a module, as `named_modules` gives it.
template <class Kind>
struct NamedModule {
  std::string name;  ///< Such as "layers.0.feed_forward.up".
  Kind* module;      ///< The part itself.
};

/// The parts of a module that have just this type, as in `named_modules<Linear<float>>(model)`.
template <class Kind, Module M>
auto named_modules(M& module) {
  std::vector<NamedModule<std::conditional_t<std::is_const_v<M>, const Kind, Kind>>> found;
  const auto keep = [&](const std::string& name, const std::type_info& type, void* part) {
    if (type == typeid(Kind)) found.push_back({name, static_cast<Kind*>(part)});
  };
  detail::Walker walker;
  walker.on_module = keep;
  walker("", const_cast<std::remove_const_t<M>&>(module));
  return found;
}

/// A weight, as `named_parameters` gives it.
template <Real T>
struct NamedTensor {
  std::string name;                    ///< Such as "layers.0.feed_forward.up.weight".
  Tensor<T> tensor;                    ///< A handle of the weight itself.
  std::vector<std::string> aliases{};  ///< Its other names, if it is tied.
};

/// Each tensor of a module, once. Those that require no gradient are included; optimisers pass over them.
template <Real T = float, Module M>
std::vector<NamedTensor<T>> named_parameters(const M& module) {
  std::vector<NamedTensor<T>> found;
  std::unordered_map<const void*, std::size_t> places;
  for_each_tensor(module, [&]<class Other>(const std::string& name, const Tensor<Other>& tensor) {
    if constexpr (std::same_as<Other, T>) {
      const auto [place, added] = places.emplace(detail::identity(tensor), found.size());
      added ? found.push_back({name, tensor}) : found[place->second].aliases.push_back(name);
    } else {
      fail("parameters: ", name, " has the other real type; name the module's, as in parameters<double>(model)");
    }
  });
  return found;
}

/// The same without the names, for an optimiser.
template <Real T = float, Module M>
std::vector<Tensor<T>> parameters(const M& module) {
  std::vector<Tensor<T>> tensors;
  for (const NamedTensor<T>& named : named_parameters<T>(module)) tensors.push_back(named.tensor);
  return tensors;
}

namespace detail {

/// Gives a module these very tensors, by name. They must be all that it has, and no more.
template <class T, Module M>
void rebind(const char* op, M& module, std::unordered_map<std::string, Tensor<T>> tensors) {
  for_each_tensor(module, [&]<class Other>(const std::string& name, Tensor<Other>& tensor) {
    const auto given = tensors.extract(name);
    require(given && given.mapped().shape() == tensor.shape(), op, ": the original has no ", name, " of shape ",
            tensor.shape());
    if constexpr (std::same_as<Other, T>) tensor = given.mapped();
  });
  if (!tensors.empty()) fail(op, ": the module must be built like the original, but has no ", tensors.begin()->first);
}

/// What `make` gives for each tensor of a module, under all of that tensor's names.
template <class T, Module M, class Make>
std::unordered_map<std::string, Tensor<T>> by_name(const M& module, Make make) {
  std::unordered_map<std::string, Tensor<T>> made;
  for (const auto& [name, tensor, aliases] : named_parameters<T>(module)) {
    const Tensor<T> value = made[name] = make(name, tensor);
    for (const std::string& alias : aliases) made[alias] = value;
  }
  return made;
}

}  // namespace detail

/// Sets `training` in every module that has such a member, which turns dropout on. Modules start in this mode.
template <Module M>
void train(M& module, bool training = true) {
  detail::for_each_mode(module, [training](bool& mode) { mode = training; });
}

/// Turns dropout off.
template <Module M>
void eval(M& module) {
  train(module, false);
}

/// Stops a module's weights from getting gradients, or lets those that were frozen have them again.
template <Module M>
void freeze(M& module, bool frozen = true) {
  for_each_tensor(module, [frozen](const std::string&, auto& tensor) {
    if (detail::is_learned(tensor)) tensor.requires_grad_(!frozen);
  });
}

/// Makes `module` use the very weights of `other`, which is built like it. This is how layers are shared.
template <Real T = float, Module M>
void tie(M& module, const M& other) {
  detail::rebind("tie", module,
                 detail::by_name<T>(other, [](const std::string&, const Tensor<T>& same) { return same; }));
}

/// A module with its own copy of the weights, and the same ties, frozen weights and modes.
/// `blank` must be built like the original, as in `clone(linear, {128, 10})`; its weights are never allocated.
template <Real T = float, Module M>
M clone(const M& original, M blank = {}) {
  const auto copy = [](const std::string&, const Tensor<T>& tensor) {
    return detail::learning_like(tensor, tensor.detach().clone());
  };
  detail::rebind("clone", blank, detail::by_name<T>(original, copy));
  std::vector<bool> modes;
  detail::for_each_mode(const_cast<M&>(original), [&](bool& mode) { modes.push_back(mode); });
  std::size_t next = 0;
  detail::for_each_mode(blank, [&](bool& mode) {
    mode = next < modes.size() && modes[next];
    ++next;
  });
  return blank;
}

}  // namespace heed::nn
