// libFuzzer's entry points for the target that HEED_FUZZ names. `scripts/fuzz` runs it.

#include "fuzz/mutate_json.hpp"
#include "fuzz/targets.hpp"

namespace {

const heed::testing::fuzz::Target* target = nullptr;
heed::testing::fuzz::Inputs seeds;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// If the first argument is a folder, it gets the seeds.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const char* name = std::getenv("HEED_FUZZ");
  heed::require(name != nullptr && heed::testing::fuzz::targets.contains(name), "HEED_FUZZ must name a target");
  target = heed::testing::fuzz::targets.at(name);
  seeds = target->seeds();
  heed::set_num_threads(1);
  for (std::size_t i = 0; *count > 1 && heed::detail::is_folder((*arguments)[1]) && i < seeds.size(); ++i)
    heed::write_file(heed::to_text((*arguments)[1], "/seed-", i), seeds[i]);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  heed::Json json = heed::Json::parse(data, data + size, nullptr, false);
  const heed::Json donor = heed::Json::parse(seeds[random() % seeds.size()], nullptr, false);
  if (!json.is_object() || !donor.is_object()) return LLVMFuzzerMutate(data, size, most);
  heed::testing::mutate(json, donor, random);
  const std::string text = json.dump().substr(0, most);
  std::ranges::copy(text, data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const heed::testing::TemporaryFolder scratch;
  heed::manual_seed(0);
  try {
    target->run({reinterpret_cast<const char*>(data), size}, scratch);
  } catch (const heed::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
