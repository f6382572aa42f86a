#pragma once

#include <bit>
#include <map>

#include "heed/io/file.hpp"
#include "heed/io/json.hpp"
#include "heed/tensor.hpp"

namespace heed {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

/// Gathers tensors, without copying those that are contiguous, and writes them as one safetensors file.
class SafetensorsWriter {
 public:
  /// Older versions of transformers need the format.
  std::map<std::string, std::string> metadata{{"format", "pt"}};

  /// The tensor must not change until `save`.
  template <class T>
  void add(const std::string& name, const Tensor<T>& tensor) {
    require(name != "__metadata__" && !entries_.contains(name), "safetensors: the name \"", name, "\" is taken");
    const auto kept = std::make_shared<Tensor<T>>(tensor.detach().contiguous());
    const char* dtype = Real<T>     ? (sizeof(T) == 4 ? "F32" : "F64")
                        : Number<T> ? (sizeof(T) == 4 ? "I32" : "I64")
                                    : "BOOL";
    entries_[name] = {dtype,
                      sizeof(T),
                      kept->shape(),
                      {reinterpret_cast<const char*>(kept->data()), kept->span().size_bytes()},
                      kept};
  }

  /// The file is replaced whole or not at all. Its bytes depend on the tensors and the metadata alone.
  void save(const Path& path) const {
    Json header{{"__metadata__", metadata}};
    std::vector<std::string_view> pieces(2);
    std::size_t offset = 0;
    for (const std::size_t width : {8U, 4U, 1U}) {  // Wider types first keeps every tensor aligned.
      for (const auto& [name, entry] : entries_) {
        if (entry.width != width) continue;
        header[name] = {{"dtype", entry.dtype},
                        {"shape", std::vector(entry.shape.begin(), entry.shape.end())},
                        {"data_offsets", {offset, offset + entry.bytes.size()}}};
        offset += pieces.emplace_back(entry.bytes).size();
      }
    }
    std::string text;
    try {
      text = header.dump();
    } catch (const Json::exception& error) {
      fail(path.string(), ": names and metadata must be UTF-8: ", error.what());
    }
    text.resize(to_size(round_up(std::ssize(text), 8)), ' ');
    const std::uint64_t length = text.size();
    pieces[0] = {reinterpret_cast<const char*>(&length), sizeof length};
    pieces[1] = text;
    write_file(path, pieces);
  }

 private:
  struct Entry {
    const char* dtype;
    std::size_t width;
    Shape shape;
    std::string_view bytes;
    std::shared_ptr<void> owner;
  };
  std::map<std::string, Entry> entries_;
};

}  // namespace heed
