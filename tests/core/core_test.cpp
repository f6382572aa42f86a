#include <sys/wait.h>

#include <map>
#include <set>

#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("sizes have 64 bits, and absurd ones are refused") {
  const Tensor<float> logits = ones({}).expand({64, 1024, 50257});
  CHECK(logits.numel() == 3'293'642'752);
  const Shape strides = contiguous_strides(logits.shape());
  CHECK(kernels::Layout(logits.shape(), logits.shape(), strides).offset(logits.numel() - 1) == 3'293'642'751);
  CHECK_ERROR("at most 2^56 elements", empty({Index{1} << 40, Index{1} << 40}));
  CHECK_ERROR("must not be negative, got [2, -3]", zeros({2, -3}));
  CHECK_ERROR("at most 8 dimensions", zeros({1, 1, 1, 1, 1, 1, 1, 1}).unsqueeze(0));
  CHECK_THROWS_AS(detail::Arena().allocate(Index{1} << 57), std::bad_alloc);
}

TEST_CASE("the arena never hands out a byte twice, and reuses its memory for changing sizes") {
  detail::Arena arena(1 << 26);
  const RandomKey random{1};
  std::map<std::byte*, Index> live;
  for (Index round = 0; round < 5000; ++round) {
    const Index bytes = 1 + random.below(1 << 20, 2 * round);
    const auto [added, fresh] = live.emplace(arena.allocate(bytes), bytes);
    REQUIRE(fresh);
    REQUIRE(reinterpret_cast<std::uintptr_t>(added->first) % 64 == 0);
    if (added != live.begin()) REQUIRE(std::prev(added)->first + std::prev(added)->second <= added->first);
    if (std::next(added) != live.end()) REQUIRE(added->first + bytes <= std::next(added)->first);
    if (live.size() < 50) continue;
    const auto victim = std::next(live.begin(), random.below(50, 2 * round + 1));
    arena.deallocate(victim->first, victim->second);
    live.erase(victim);
  }
  CHECK(arena.reserved_bytes() == 1 << 26);
  for (const auto& [data, bytes] : live) arena.deallocate(data, bytes);

  for (Index size = 2; size < 6; ++size) arena.deallocate(arena.allocate(size << 26), size << 26);
  CHECK(arena.reserved_bytes() == 5 << 26);
  auto* const kept = arena.allocate(64);
  *kept = std::byte{7};
  arena.trim();
  CHECK(*kept == std::byte{7});
  arena.deallocate(kept, 64);
  arena.trim();
  CHECK(arena.reserved_bytes() == 0);
}

TEST_CASE("the random stream replays, and has the right moments") {
  manual_seed(7);
  heed::rand({3});
  const RandomState state = random_state();
  const Tensor<float> normal = randn({100'000});
  const Tensor<float> uniform = heed::rand({100'000});
  set_random_state(state);
  CHECK(equal(randn({100'000}), normal));
  CHECK_FALSE(equal(randn({100'000}), normal));
  CHECK(std::abs(mean(normal).item()) < 0.01);
  CHECK(var(normal).item() == doctest::Approx(1).epsilon(0.01));
  CHECK(mean(uniform).item() == doctest::Approx(0.5).epsilon(0.003));
  CHECK(all((uniform >= 0) & (uniform < 1)));
  const std::vector<Index> order = RandomKey{1}.permutation(100);
  CHECK(std::set(order.begin(), order.end()).size() == 100);
  CHECK_FALSE(std::is_sorted(order.begin(), order.end()));
}

TEST_CASE("parallel_for makes the same runs on any number of threads") {
  for (const Index count : {1, 2, 5}) {
    const Threads threads(count);
    for (Index round = 0; round < 200; ++round) {
      std::vector<std::atomic<Index>> lengths(100);
      parallel_for(100, 7, [&](Index begin, Index end) {
        parallel_for(end - begin, 2, [&](Index first, Index last) { lengths[to_size(begin)] += last - first; });
      });
      for (Index i = 0; i < 100; ++i) REQUIRE(lengths[to_size(i)] == (i % 7 > 0 ? 0 : std::min<Index>(7, 100 - i)));
    }
    CHECK_ERROR("task 40", parallel_for(100, 1, [](Index begin, Index) { require(begin != 40, "task ", begin); }));
  }
  CHECK_ERROR("from 1 to 1024, got 0", set_num_threads(0));
}

TEST_CASE("every thread flushes denormals, and the caller's mode is left alone") {
  const Threads threads(3);
  volatile float tiny = 1e-38F;
  std::atomic<int> kept = 0;
  parallel_for(64, 1, [&](Index, Index) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    kept += tiny * 0.01F > 0;
  });
  CHECK(kept == 0);
  CHECK(tiny * 0.01F > 0);
}

TEST_CASE("a forked child can compute") {
  const Threads threads(2);
  const auto compute = [] { return sum(matmul(ones({200, 200}), ones({200, 200}))).item() == 8e6F; };
  REQUIRE(compute());
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::_exit(compute() ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("the default thread count follows affinity and quotas") {
  Index pinned = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
    if (::sched_setaffinity(0, sizeof one, &one) == 0) pinned = detail::available_cores();
  }).join();
  CHECK(pinned == 1);

  const TemporaryFolder root;
  create_directories(root / "pod/app");
  CHECK(detail::cores_within_quota(16, root.path(), "/pod/app") == 16);
  root.with("pod/app/cpu.max", "max 100000\n");
  root.with("pod/cpu.max", "200000 100000\n");
  CHECK(detail::cores_within_quota(16, root.path(), "/pod/app") == 2);
  create_directories(root / "cpu");
  root.with("cpu/cpu.cfs_quota_us", "250000\n");
  root.with("cpu/cpu.cfs_period_us", "100000\n");
  CHECK(detail::cores_within_quota(16, root.path(), "") == 3);
}
