// Prints this machine's peak arithmetic rates and memory bandwidth as one JSON line. They bound every workload's speed.
// It measures the instructions that it was compiled for, so build it with -O3 -march=native.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <optional>
#include <span>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#if defined(__AVX512BF16__)
#include <immintrin.h>
#elif defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
#include <arm_neon.h>
#endif

namespace {

#if defined(__AVX512F__)
constexpr std::size_t lanes = 16;
#elif defined(__AVX__)
constexpr std::size_t lanes = 8;
#else
constexpr std::size_t lanes = 4;
#endif
using Packet = float __attribute__((vector_size(lanes * sizeof(float))));

// Independent sums must cover an instruction's latency on every pipe, and still fit in the registers.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr std::size_t accumulators = 24;
#else
constexpr std::size_t accumulators = 12;
#endif

/// Makes the compiler compute a value that nothing reads.
void keep(Packet value) { asm volatile("" : : "m"(value)); }

/// A value that the compiler cannot fold into the arithmetic.
Packet opaque(float value) {
  Packet packet = Packet{} + value;
  asm volatile("" : "+m"(packet));
  return packet;
}

/// Billions of units a second when every thread runs `work(thread)`, in the best of a few trials.
double peak_rate(unsigned threads, double units_per_thread, const auto& work) {
  using Clock = std::chrono::steady_clock;
  auto shortest = Clock::duration::max();
  for (int trial = 0; trial < 8; ++trial) {
    const auto start = Clock::now();
    std::vector<std::thread> team(threads);
    for (unsigned thread = 0; thread < threads; ++thread) team[thread] = std::thread(work, thread);
    for (std::thread& member : team) member.join();
    shortest = std::min(shortest, Clock::now() - start);
  }
  return threads * units_per_thread / std::chrono::duration<double, std::nano>(shortest).count();
}

/// The rate of an instruction that does `flops_per_lane` operations in `accumulate(sum, x)`.
double arithmetic_gflops(unsigned threads, int flops_per_lane, const auto& accumulate) {
  constexpr std::size_t repeats = 200'000'000 / accumulators;
  // The sums are a parameter pack, as a compiler may spill an array of them to memory.
  const auto run = [&](auto... sums) {
    const Packet x = opaque(0x1p-30F);
    for (std::size_t repeat = 0; repeat < repeats; ++repeat) ((sums = accumulate(sums, x)), ...);
    keep((sums + ...));
  };
  const auto run_with = [&]<std::size_t... Sum>(std::index_sequence<Sum...>) { run(opaque(Sum)...); };
  return peak_rate(threads, double{repeats * accumulators * lanes} * flops_per_lane,
                   [&](unsigned) { run_with(std::make_index_sequence<accumulators>()); });
}

double fp32_gflops(unsigned threads) {
  return arithmetic_gflops(threads, 2, [](Packet sum, Packet x) { return sum + x * sum; });
}

/// Nothing where the CPU has no bf16 dot product.
std::optional<double> bf16_gflops([[maybe_unused]] unsigned threads) {
#if defined(__AVX512BF16__)
  return arithmetic_gflops(threads, 4, [](Packet sum, Packet x) -> Packet {
    return _mm512_dpbf16_ps(sum, reinterpret_cast<__m512bh>(x), reinterpret_cast<__m512bh>(x));
  });
#elif defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
  return arithmetic_gflops(threads, 4, [](Packet sum, Packet x) -> Packet {
    return vbfdotq_f32(sum, vreinterpretq_bf16_f32(x), vreinterpretq_bf16_f32(x));
  });
#else
  return std::nullopt;
#endif
}

/// The rate at which `visit(sum, packet)` gets through memory that no cache holds.
double sweep_gbs(unsigned threads, std::span<Packet> memory, const auto& visit) {
  constexpr std::size_t streams = 4;  // One stream per thread would leave the prefetchers short of work.
  const std::size_t length = memory.size() / threads / streams;
  return peak_rate(threads, static_cast<double>(streams * length * sizeof(Packet)), [&](unsigned thread) {
    const std::span<Packet> share = memory.subspan(thread * streams * length);
    std::array<Packet, streams> sums{};
    for (std::size_t at = 0; at < length; ++at) {
#pragma GCC unroll 4
      for (std::size_t stream = 0; stream < streams; ++stream) visit(sums[stream], share[stream * length + at]);
    }
    for (const Packet sum : sums) keep(sum);
  });
}

/// The count that the command line asks for, or 0 if it is malformed.
unsigned requested_threads(std::span<char*> arguments) {
  if (arguments.empty()) return std::max(std::thread::hardware_concurrency(), 1U);
  if (arguments.size() != 2 || std::string_view(arguments[0]) != "--threads") return 0;
  const std::string_view text = arguments[1];
  unsigned threads = 0;
  return std::from_chars(text.begin(), text.end(), threads).ptr == text.end() ? threads : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const unsigned threads = requested_threads({argv + 1, argv + argc});
  if (threads == 0) {
    std::fputs("usage: roofline [--threads N]\n", stderr);
    return 2;
  }
  const double fp32 = fp32_gflops(threads);
  const double bf16 = bf16_gflops(threads).value_or(fp32);

  // On huge pages, as tensors are. The size is no power of two, or the streams would meet in the same sets of the
  // caches.
  constexpr std::size_t bytes = 1'000'000'000;
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    std::perror("roofline");
    return 1;
  }
  ::madvise(pages, bytes, MADV_HUGEPAGE);
  const std::span memory(static_cast<Packet*>(pages), bytes / sizeof(Packet));
  std::ranges::fill(memory, opaque(1));
  const double read = sweep_gbs(threads, memory, [](Packet& sum, const Packet& packet) { sum += packet; });
  // An update moves each byte twice: in and out.
  const double update = 2 * sweep_gbs(threads, memory, [](Packet&, Packet& packet) { packet += 1; });

  std::printf(R"({"fp32_gflops": %.1f, "bf16_gflops": %.1f, "read_gbs": %.1f, "update_gbs": %.1f})", fp32, bf16, read,
              update);
  std::putchar('\n');
}
