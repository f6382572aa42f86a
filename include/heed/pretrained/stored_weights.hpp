#pragma once

#include <deque>
#include <set>

#include "heed/io/safetensors_reader.hpp"
#include "heed/pretrained/config.hpp"

namespace heed::detail {

/// What PEFT puts before each name in an adapter's file.
inline constexpr std::string_view peft_prefix = "base_model.model.";

/// The tensors of a model's safetensors file or of its shards, by names without the family's prefix. Those of an
/// adapter come on top.
class StoredWeights {
 public:
  StoredWeights(const ModelFiles& files, const std::optional<Path>& adapter, std::string prefix, bool maps)
      : prefix_(std::move(prefix)), maps_(maps) {
    for (const Path& path : paths(files)) add(path, false);
    if (adapter) add(*adapter, true);
  }

  bool is_from_adapter(const std::string& name) const { return contains(name) && entry(name).from_adapter; }

  bool contains(const std::string& name) const { return entries_.contains(canonical(name)); }
  const Shape& shape(const std::string& name) const { return entry(name).reader->shape(entry(name).name); }

  /// A tensor that is only passing through is read, since mapped pages would count as the process's memory.
  Tensor<float> take(const std::string& name, bool stays) {
    used_.insert(canonical(name));
    return stays && maps_ && !is_from_adapter(name) ? entry(name).reader->map(entry(name).name)
                                                    : entry(name).reader->read(entry(name).name);
  }

  /// The names that were never taken.
  std::vector<std::string> unused() const {
    std::vector<std::string> names;
    for (const auto& named : entries_) {
      if (!used_.contains(named.first)) names.push_back(named.first);
    }
    return names;
  }

  /// Old checkpoints call a norm's weight and bias gamma and beta.
  std::string canonical(std::string name) const {
    if (name.starts_with(peft_prefix)) name.erase(0, peft_prefix.size());
    if (name.starts_with(prefix_)) name.erase(0, prefix_.size());
    if (name.ends_with(".gamma")) return name.replace(name.size() - 5, 5, "weight");
    return name.ends_with(".beta") ? name.replace(name.size() - 4, 4, "bias") : name;
  }

 private:
  struct Entry {
    SafetensorsReader* reader;
    std::string name;
    bool from_adapter;
  };

  void add(const Path& path, bool from_adapter) {
    SafetensorsReader& reader = readers_.emplace_back(path);
    for (const std::string& name : reader.names()) {
      require(from_adapter || !contains(name), path.string(), ": the weight ", name, " comes twice");
      entries_.insert_or_assign(canonical(name), Entry{&reader, name, from_adapter});
    }
  }

  const Entry& entry(const std::string& name) const { return entries_.at(canonical(name)); }

  static std::vector<Path> paths(const ModelFiles& files) {
    const std::string whole = "model.safetensors";
    const std::string index = whole + ".index.json";
    if (files.find(whole) || !files.find(index)) return {files.get(whole)};
    const Config listing = Config::find(files, index);
    std::set<std::string> shards;
    reading(files, index, [&] {
      const Setting map = listing["weight_map"];
      map.require_that(map.json().is_object(), "an object");
      for (const Json& shard : map.json()) shards.insert(map.inner(shard).text());
    });
    std::vector<Path> all(shards.size());
    std::transform(shards.begin(), shards.end(), all.begin(),
                   [&](const std::string& shard) { return files.get(shard); });
    return all;
  }

  std::string prefix_;
  bool maps_;
  std::deque<SafetensorsReader> readers_;
  std::map<std::string, Entry> entries_;
  std::set<std::string> used_;
};

}  // namespace heed::detail
