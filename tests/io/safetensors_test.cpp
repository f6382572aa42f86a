#include <sys/resource.h>

#include <csignal>

#include "heed/io.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

std::string file_of(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + data;
}

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets) {
  return to_text('"', name, R"(":{"dtype":"F32","shape":)", shape, R"(,"data_offsets":)", offsets, '}');
}

const std::string one_and_two("\x00\x00\x80\x3f\x00\x00\x00\x40", 8);

}  // namespace

TEST_CASE("every type that Python wrote is read") {
  const SafetensorsReader file(fixture("torch/types.safetensors"));
  const Tensor<float> values = tensor({{0, 1, -2}, {3, 100, 0}});
  CHECK(file.names().size() == 9);
  for (const std::string& name : file.names())
    CHECK(equal(file.read(name), name == "bool" ? (values != 0).to<float>() : values));
  CHECK(equal(file.read<bool>("bool"), values != 0));
  CHECK_ERROR("\"float16\" holds real numbers", file.read<Index>("float16"));
  CHECK_ERROR("there is no tensor \"absent\"", file.read("absent"));
}

TEST_CASE("a written file has the reference layout, and reads back") {
  const TemporaryFolder folder;
  SafetensorsWriter writer;
  writer.add("a", tensor<bool>({true}));
  writer.add("b", tensor({{1, 9}, {2, 9}}).select(1, 0));
  writer.add("c", zeros<double>({0, 3}));
  writer.save(folder / "file");
  std::string header =
      R"({"__metadata__":{"format":"pt"},"a":{"data_offsets":[8,9],"dtype":"BOOL","shape":[1]},)"
      R"("b":{"data_offsets":[0,8],"dtype":"F32","shape":[2]},"c":{"data_offsets":[0,0],"dtype":"F64","shape":[0,3]}})";
  header.resize(200, ' ');
  CHECK(read_file(folder / "file") == file_of(header, one_and_two + '\1'));
  CHECK(SafetensorsReader(folder / "file").read<double>("c").shape() == Shape{0, 3});
  CHECK_ERROR("the name \"a\" is taken", writer.add("a", ones({})));
}

TEST_CASE("headers of odd length, with empty or no metadata, are legal") {
  const TemporaryFolder folder;
  for (const std::string metadata : {"", " ", R"("__metadata__":{},)", R"("__metadata__":null, )"}) {
    const Path path = folder.with("file", file_of('{' + metadata + entry("x", "[2]", "[0,8]") + '}', one_and_two));
    CHECK(equal(SafetensorsReader(path).read("x"), tensor({1, 2})));
  }
}

TEST_CASE("a damaged file is an error that names it and the cause") {
  const TemporaryFolder folder;
  const auto refuses = [&](const char* cause, const std::string& bytes) {
    const Path path = folder.with("model.safetensors", bytes);
    CHECK_ERROR(cause, SafetensorsReader(path));
    CHECK_ERROR(path.c_str(), SafetensorsReader(path));
  };
  const auto with = [](const std::string& entries) { return file_of('{' + entries + '}', one_and_two); };
  refuses("Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n");
  refuses("cut off", "");
  refuses("claims a header of 18446744073709551615 bytes", std::string(20, '\xff'));
  refuses("cut off", with(entry("x", "[1000000000000]", "[0,4000000000000]")));
  refuses("needs 12 bytes, got 8", with(entry("x", "[3]", "[0,8]")));
  refuses("at most 2^56", with(entry("x", "[4294967296,4294967296]", "[0,0]")));
  refuses("must be whole and not negative, got -2", with(entry("x", "[-2]", "[0,8]")));
  refuses("more than 8 dimensions", with(entry("x", "[1,1,1,1,1,1,1,1,2]", "[0,8]")));
  refuses("gap or an overlap at byte 4", with(entry("x", "[1]", "[0,4]")));
  refuses("gap or an overlap at byte 8", with(entry("x", "[2]", "[0,8]") + ',' + entry("y", "[1]", "[4,8]")));
  refuses("\"x\"", with(entry("x", "[1]", "[0,4]") + ',' + entry("x", "[1]", "[4,8]")));
  refuses("not a safetensors header", with(R"("x":{"dtype":"F32"})"));
  refuses("not a safetensors header", with(R"("__metadata__":{"a":1})"));
  CHECK_ERROR("cannot read: No such file", SafetensorsReader(folder / "absent"));
}

TEST_CASE("weights that do not fit are refused, and nothing changes") {
  const TemporaryFolder folder;
  const Path path = folder / "model.safetensors";
  nn::Linear<float> model(2, 3);
  const Tensor<float> before = model.weight.detach().clone();
  save(nn::Linear<float>(4, 3), path);
  CHECK_ERROR("weight must have shape [3, 2], got [3, 4]", load(model, path));
  save(nn::Linear<float>(2, 3, {.bias = false}), path);
  CHECK_ERROR("the weight bias is missing", load(model, path));
  save(nn::Linear<float>(2, 3), path);
  model.bias = {};
  CHECK_ERROR("no place for the weight bias", load(model, path));
  CHECK(equal(model.weight, before));

  nn::LayerNorm<float> tied(3);
  save(tied, path);
  tied.bias = tied.weight;
  CHECK_ERROR("is tied in the model, but its copies in the file differ", load(tied, path));
}

TEST_CASE("a save that runs out of room leaves the previous file whole") {
  const TemporaryFolder folder;
  nn::Linear<float> small(2, 2);
  save(small, folder / "model");
  const std::string before = read_file(folder / "model");
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit tight{4096, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  ::setrlimit(RLIMIT_FSIZE, &tight);
  try {
    save(nn::Linear<float>(100, 100), folder / "model");
  } catch (const Error& error) {
    message = error.what();
  }
  ::setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);
  CHECK(message.ends_with("model: cannot write: File too large"));
  CHECK(read_file(folder / "model") == before);
  CHECK_FALSE(exists(folder / "model.partial"));
}
