// heed as a guest in someone else's process. This is a program of its own, since it replaces `operator new`.

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <cfenv>
#include <csignal>
#include <fstream>
#include <future>

#include "heed/models.hpp"
#include "heed/train.hpp"
#include "support/text_models.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

/// The allocation that finds this at 0 fails.
std::atomic<Index> allocations_to_failure = -1;

const std::string story = "The keeper lit the lamp. The ships went by, and the lamp burned all night.";
const std::vector<std::string> prompts{"The keeper", "The ships went by, and the lamp", "all"};

/// Wide enough for its products to be shared among threads.
const Json wide{{"n_embd", 64}, {"n_inner", 1024}, {"hidden_size", 64}, {"intermediate_size", 1024}};

/// Reads, tokenizes, tunes, saves, loads and predicts. It gives the saved weights.
std::string tune_and_predict(const NewTextModel& base) {
  const TemporaryFolder folder;
  const tasks::Classify task;
  const auto examples = task.read(read_table(folder.with("rows.csv", "text,label\nthe lamp,a\nthe ships,b\n")));
  manual_seed(0);
  auto model = task.load(base.name, examples);
  finetune(task, model, examples, examples, RunFolder(folder / "run"), {});
  CHECK(classify(TextModel::load(folder / "run"), prompts).size() == prompts.size());
  return read_file(folder / "run/model.safetensors");
}

/// What `action` writes to stdout and stderr.
std::string output_of(FunctionRef<void()> action) {
  const TemporaryFolder folder;
  const detail::File file = detail::open_file(folder / "output", "w");
  std::fflush(nullptr);
  const int streams[] = {STDOUT_FILENO, STDERR_FILENO};
  const int before[] = {::dup(streams[0]), ::dup(streams[1])};
  for (const int stream : streams) ::dup2(::fileno(file.get()), stream);
  action();
  std::fflush(nullptr);
  for (const int i : {0, 1}) ::dup2(before[i], streams[i]), ::close(before[i]);
  return read_file(folder / "output");
}

std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int signal = 1; signal < SIGSYS; ++signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

Index resident_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * ::sysconf(_SC_PAGESIZE);
}

/// How much the process grows during the last nine tenths of the rounds.
Index growth_over(Index rounds, FunctionRef<void(Index)> round) {
  for (Index i = 0; i < rounds / 10; ++i) round(i);
  const Index settled = resident_bytes();
  for (Index i = rounds / 10; i < rounds; ++i) round(i);
  return resident_bytes() - settled;
}

/// Runs `action` with its first allocation failing, then its second, and so on. It gives how many it has.
Index fail_each_allocation(FunctionRef<void()> prepare, FunctionRef<void()> action) {
  for (Index count = 0;; ++count) {
    prepare();
    allocations_to_failure = count;
    try {
      action();
    } catch (const std::bad_alloc&) {
      continue;
    }
    if (allocations_to_failure.exchange(-1) >= 0) return count;
  }
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  const bool fails = allocations_to_failure.fetch_sub(1) == 0;
  if (void* memory = fails ? nullptr : std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

TEST_CASE("threads: many share a model, its tokenizer and a constraint, and get what one gets") {
  const Threads pool(3);
  const NewTextModel gpt("gpt2", Task::causal_lm, story, wide);
  const NewTextModel t5("t5", Task::seq2seq_lm, story);
  const NewTextModel bert("bert", Task::classification, story, wide);
  for (const WeightFormat format : {WeightFormat::fp32, WeightFormat::int8}) {
    const TextModel writer = TextModel::load(gpt.name, {.weights = format});
    const TextModel translator = TextModel::load(t5.name, {.weights = format});
    const TextModel judge = TextModel::load(bert.name, {.weights = format});
    const TextOptions digits{.constraint = Constraint(Grammar::regex("[0-9]{3}"), TokenTrie(writer.tokenizer))};
    const auto serve = [&] {
      const GenerateOptions options{.max_new_tokens = 4, .end_ids = {0}, .beams = 2};
      return Json{generate_text(writer, prompts, options), generate_text(writer, prompts, options, digits),
                  generate_text(translator, prompts, options), classifier_logits(judge, prompts)[1].to_vector()};
    };
    std::vector<std::future<Json>> replies(6);
    for (auto& reply : replies) reply = std::async(std::launch::async, serve);
    const Json expected = serve();
    for (auto& reply : replies) CHECK(reply.get() == expected);
  }
}

TEST_CASE("threads: weights that are made at their first use are made once, and training is free of races") {
  const Threads pool(3);
  models::GPT<float> model({.vocabulary = 50, .max_length = 40, .d_model = 64, .heads = 2, .layers = 1});
  const Tensor<Index> ids = randint(0, 50, {4, 40});
  std::vector<std::future<float>> losses(4);
  for (auto& loss : losses) loss = std::async(std::launch::async, [&] { return model.loss(ids, ids).item(); });
  const float first = model.loss(ids, ids).item();
  for (auto& loss : losses) CHECK(loss.get() == first);
  optim::AdamW optimizer(nn::parameters(model));
  model.loss(ids, ids).backward();
  optimizer.step();
  CHECK(model.loss(ids, ids).item() < first);
}

TEST_CASE("nothing is printed, and signal handlers and the floating-point mode stay as they were") {
  const Threads pool(2);
  const NewTextModel base("bert", Task::features, story, wide);
  const auto handlers = signal_handlers();
  std::fesetround(FE_UPWARD);
  CHECK(output_of([&] { tune_and_predict(base); }) == "");
  volatile float tiny = 1e-38F;
  CHECK(tiny * 0.01F > 0);
  CHECK(tiny + 1 > 1);
  std::fesetround(FE_TONEAREST);
  CHECK((signal_handlers() == handlers));
}

TEST_CASE("the program's locale changes no name and no number") {
  struct Continental : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }  // So that layer 10 would be "1.0".
  };
  const NewTextModel base("bert", Task::features, story, {{"num_hidden_layers", 11}});
  const std::string expected = tune_and_predict(base);
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Continental));
  CHECK(tune_and_predict(base) == expected);
  CHECK(to_text(1234.5) == "1234.5");
  std::locale::global(before);
}

TEST_CASE("any allocation may fail, as an exception that leaves the model working") {
  const Threads pool(2);
  const NewTextModel gpt("gpt2", Task::causal_lm, story, wide);
  // All that remembers something from one request to the next.
  struct Server {
    TextModel writer;
    PrefixCache cache{writer.model};
    TextOptions text{.constraint = Constraint(Grammar::regex("[a-f]{2}x"), TokenTrie(writer.tokenizer))};

    explicit Server(const std::string& name) : writer(TextModel::load(name)) {}

    std::vector<std::string> reply(const std::string& prompt) {
      const GenerateOptions options{.max_new_tokens = 4, .end_ids = {0}, .beams = 2};
      return generate_text(cache, writer.tokenizer, writer.tokenizer.encode(prompt), options, text);
    }
  };
  const std::vector<std::string> expected = Server(gpt.name).reply(prompts[1]);
  std::unique_ptr<Server> server;
  const auto restart = [&] {
    if (server) REQUIRE(server->reply(prompts[1]) == expected);
    server = std::make_unique<Server>(gpt.name);
    server->cache.next_logits(server->writer.tokenizer.encode("The ships"));
  };
  CHECK(fail_each_allocation(restart, [&] { server->reply(prompts[1]); }) > 100);

  const Tensor<Index> ids = randint(0, 50, {2, 40});
  CHECK(fail_each_allocation([] {},
                             [&] {
                               models::GPT<float> model(
                                   {.vocabulary = 50, .max_length = 40, .d_model = 32, .heads = 2, .layers = 1});
                               optim::AdamW optimizer(nn::parameters(model));
                               model.loss(ids, ids).backward();
                               optimizer.step();
                             }) > 100);
  CHECK_THROWS_AS(zeros({Index{1} << 50}), std::bad_alloc);
}

TEST_CASE("memory stays flat over 100,000 steps and 100,000 requests of changing lengths") {
  constexpr Index slack = 2 << 20;  // One huge page. A leak of 24 bytes a round would exceed it.
  const RandomKey random{1};
  models::GPT<float> model({.vocabulary = 50, .max_length = 40, .d_model = 16, .heads = 1, .layers = 1});
  optim::AdamW optimizer(nn::parameters(model));
  CHECK(growth_over(100'000, [&](Index round) {
          const Tensor<Index> ids = randint(0, 50, {1, 1 + random.below(40, round)});
          model.loss(ids, ids).backward();
          optimizer.step();
          optimizer.zero_grad();
        }) <= slack);

  // As many again in the loop, which also logs.
  auto batches = tensor_batches({.batch_size = 1}, randint(0, 50, {100'000, 1}));
  Index settled = 0;
  Index last = 0;
  const auto objective = [&](const models::GPT<float>& same, const auto& batch) {
    if (optimizer.steps() == 110'000) settled = resident_bytes();
    if (optimizer.steps() == 199'999) last = resident_bytes();
    return same.loss(std::get<0>(batch), std::get<0>(batch));
  };
  const TemporaryFolder folder;
  train(model, objective, optimizer, batches, [] { return Json::object(); }, RunFolder(folder.path()));
  CHECK(std::abs(last - settled) <= slack);

  const NewTextModel gpt("gpt2", Task::causal_lm, story, {{"n_layer", 1}});
  const TextModel writer = TextModel::load(gpt.name);
  CHECK(growth_over(100'000, [&](Index round) {
          // The number is a new word each time, which fills the tokenizer's cache.
          const std::vector prompt{to_text(story.substr(0, to_size(random.below(40, round))), ' ', round % 9999)};
          generate_text(writer, prompt, {.max_new_tokens = 1 + round % 2});
        }) <= slack);
}

TEST_CASE("buffers and working memory are kept up to the largest need, and no further") {
  constexpr Index megabyte = 1 << 20;
  empty_cache();
  const Index before = resident_bytes();
  std::thread([&] {
    for (Index size = megabyte; size <= 32 * megabyte; size += megabyte) {
      std::fill_n(kernels::Scratch<char>().take(size), size, 1);
      ones({size / 4});
    }
    CHECK(resident_bytes() - before <
          128 * megabyte);  // Twice the need of the last round, and not the sum of them all.
  }).join();
  empty_cache();
  CHECK(resident_bytes() - before < 8 * megabyte);
}
