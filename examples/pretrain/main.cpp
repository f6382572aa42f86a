// Pretrains an encoder, an encoder-decoder or a decoder on plain text. `finetune` and transformers take the result.
//
//   pretrain --objective mlm --data wiki.txt --out runs/bert
//   pretrain --objective denoise --noise infill,rotate --data wiki.txt --width 256 --layers 4
//   pretrain --objective distil --teacher runs/bert --data wiki.txt

#include "../common/tuning_flags.hpp"
#include "new_model.hpp"

namespace {

using namespace pretrain;
using heed::Pretrained;
using heed::Samples;
using heed::Task;

struct Method {
  std::string family;  // Of a new model.
  Task task;
};

const std::map<std::string, Method> methods{
    {"mlm", {"bert", Task::masked_lm}},    {"nsp", {"bert", Task::pretraining}},
    {"sop", {"bert", Task::pretraining}},  {"electra", {"electra", Task::pretraining}},
    {"span", {"t5", Task::seq2seq_lm}},    {"denoise", {"bart", Task::seq2seq_lm}},
    {"distil", {"bert", Task::masked_lm}}, {"causal", {"gpt2", Task::causal_lm}}};

struct Flags : examples::TuningFlags {
  std::string objective = "mlm";
  std::string tokenizer;
  std::string teacher;
  std::set<std::string> noise{"infill", "shuffle"};
  Size size;
};

/// The model, and for ELECTRA the generator that learns beside it.
struct Learners {
  Pretrained model;
  std::optional<Pretrained> generator{};

  static void members(auto& self, auto&& visit) {
    visit("", self.model);
    visit("generator", self.generator);
  }
};

heed::Noise noise_for(const Flags& flags, const Pretrained& model, const heed::Tokenizer& tokenizer) {
  namespace noise = heed::noise;
  if (flags.objective == "causal") return noise::next_tokens(model.config().size("bos_token_id", 0, 0));
  if (flags.objective == "nsp") return noise::masked_pairs(tokenizer, noise::Pairs::next_sentence);
  if (flags.objective == "sop") return noise::masked_pairs(tokenizer, noise::Pairs::sentence_order);
  if (flags.objective == "electra") return noise::masking(tokenizer, {.masked = 0.85, .random = 0});
  if (flags.objective == "span") return noise::span_corruption(tokenizer);
  if (flags.objective != "denoise") return noise::masking(tokenizer);
  const auto share = [&](const char* kind, double used) { return flags.noise.contains(kind) ? used : 0; };
  return noise::denoising(tokenizer, {share("mask", 0.15), share("delete", 0.15), share("infill", 0.3),
                                      flags.noise.contains("shuffle"), flags.noise.contains("rotate")});
}

heed::Tokenizer tokenizer_for(const Flags& flags, const std::optional<Pretrained>& given) {
  const std::vector<std::string> lines = heed::sample_lines(flags.data, Index{64} << 20);
  if (given) return heed::load_tokenizer(given->files());
  if (flags.tokenizer.empty()) return learn_tokenizer(methods.at(flags.objective).family, lines, flags.size.vocabulary);
  return is_regular_file(heed::Path(flags.tokenizer)) ? heed::Tokenizer::load(flags.tokenizer)
                                                      : heed::load_tokenizer(flags.tokenizer);
}

/// A new model is described in the run's folder, and loaded from there like any other.
Pretrained new_model(const Flags& flags, const heed::Tokenizer& tokenizer, const heed::RunFolder& folder) {
  const auto& [family, task] = methods.at(flags.objective);
  const Json config = config_for(family, flags.size, flags.max_length, tokenizer);
  folder.write([&] {
    if (!exists(folder.checkpoint())) describe_in(folder.path(), config, tokenizer, flags.max_length);
  });
  return Pretrained::load(folder.path(), {.task = task, .untrained = true});
}

void run(Flags flags) {
  const auto [width, layers, heads, vocabulary, dropout] = flags.size;
  if (flags.max_length == 0) flags.max_length = 128;
  heed::manual_seed(flags.seed);
  heed::LoadOptions loading = flags.load_options();
  loading.task = methods.at(flags.objective).task;
  std::optional<Pretrained> teacher;
  std::optional<Pretrained> given;
  if (!flags.teacher.empty()) teacher = Pretrained::load(flags.teacher, loading);
  loading.new_head = true;  // A masked model, say, has none for pairs.
  if (!flags.model.empty()) given = Pretrained::load(flags.model, loading);
  if (teacher && !given) given = heed::student_of(*teacher);
  flags.TrainerFlags::default_to(3, 32, given && !teacher ? 5e-5 : rate_for(given ? given->width() : width));

  // The texts are read through here, so that a bad one fails before the folder is touched.
  const heed::Tokenizer tokenizer = tokenizer_for(flags, given);
  if (!flags.valid.empty()) heed::sample_lines(flags.valid, 1);
  heed::require(!teacher || heed::load_tokenizer(teacher->files()).json_text() == tokenizer.json_text(), flags.model,
                ": a student must have its teacher's tokenizer");
  const heed::RunFolder folder = flags.open_folder("pretrain",
                                                   {{"objective", {flags.objective, flags.noise, flags.teacher}},
                                                    {"size", {width, layers, heads, vocabulary, dropout}},
                                                    {"tokenizer", flags.tokenizer},
                                                    {"data set", examples::fingerprint_of({flags.data, flags.valid})}},
                                                   flags.teacher);
  Learners learners{given ? std::move(*given) : new_model(flags, tokenizer, folder)};
  Pretrained& model = learners.model;
  if (flags.objective == "electra") learners.generator = generator_for(model);
  flags.prepare(model);

  // The text is tokenized once, into the folder. Without --valid, its end is held out.
  const heed::Corpus corpus = heed::Corpus::tokenize(flags.data, tokenizer, folder.path() / "train.tokens");
  const Index tokens = std::ssize(corpus.tokens());
  heed::require(tokens >= 60, flags.data, ": the text must have at least 60 tokens, got ", tokens);
  const Index cut =
      flags.valid.empty() ? tokens - std::clamp<Index>(tokens / 20, std::min<Index>(tokens / 3, 400), 200'000) : tokens;
  const Index room = std::min(flags.max_length, model.max_length().value_or(flags.max_length)) -
                     heed::Framing(tokenizer).added(model.sentence_head.has_value());
  const heed::Passages held_out =
      flags.valid.empty()
          ? heed::Passages(corpus, room, cut)
          : heed::Passages(heed::Corpus::tokenize(flags.valid, tokenizer, folder.path() / "valid.tokens"), room);
  heed::FitOptions options = flags.fit_options();
  options.beta2 = 0.98;
  // ELECTRA's whole loss can rise while both learn, since a better generator is harder to catch.
  if (teacher || learners.generator) options.loop.best_by = "val_masked_loss";
  heed::NoisyBatches training({corpus, room, 0, cut}, noise_for(flags, model, tokenizer), options.shuffled());
  heed::NoisyBatches validation(held_out, noise_for(flags, model, tokenizer), {.batch_size = flags.batch_size});

  const auto objective = [&](const Learners& same, Samples batch) -> heed::ReportedLoss {
    if (teacher) return heed::distilled_token_loss(model, *teacher, batch);
    if (same.generator) return heed::replaced_token_loss(*same.generator, model, batch);
    if (model.task() == Task::pretraining) return heed::masked_pair_loss(model, batch);
    return model.decoder ? heed::seq2seq_loss(model, batch) : heed::token_loss(model, batch);
  };
  examples::announce(model, heed::to_text(cut, " tokens"), folder);
  heed::Json figures = heed::fit(learners, model, objective, training, validation, folder, options);
  examples::require_finished(figures, folder);
  if (figures.contains("val_loss"))
    figures["val_perplexity"] = heed::perplexity(figures.value("val_masked_loss", figures["val_loss"].get<double>()));
  figures["unigram_entropy"] = heed::unigram_entropy(corpus);
  examples::print_figures(figures, folder);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Pretrains a model on plain text: a new one, or the one that --model names.");
  Flags flags;
  app.add_option("--objective", flags.objective,
                 "mlm: masked words; nsp, sop: with next sentence or sentence order; electra: replaced tokens; "
                 "span: T5's; denoise: BART's; causal: the next word; distil: from --teacher")
      ->check(CLI::IsMember(methods))
      ->capture_default_str();
  flags.add_to(app, "UTF-8 text, with a blank line between documents");
  app.add_option("--noise", flags.noise, "For denoise")
      ->delimiter(',')
      ->check(CLI::IsMember({"mask", "delete", "infill", "shuffle", "rotate"}))
      ->capture_default_str();
  auto* teacher =
      app.add_option("--teacher", flags.teacher, "A masked model to distil; without --model, into half of its layers");
  const auto of_new_model = [&](const char* name, auto& value, const char* help) {
    return app.add_option(name, value, help)
        ->excludes(teacher, app.get_option("--model"))
        ->group("A new model")
        ->capture_default_str();
  };
  auto* given =
      of_new_model("--tokenizer", flags.tokenizer, "A tokenizer.json, a folder or a name; one is trained by default");
  of_new_model("--vocabulary", flags.size.vocabulary, "Tokens to learn")
      ->check(CLI::Range(16, 1'000'000))
      ->excludes(given);
  of_new_model("--width", flags.size.width, "Of its hidden states")->check(CLI::Range(4, 16'384));
  of_new_model("--layers", flags.size.layers, "In each stack")->check(CLI::Range(1, 1024));
  of_new_model("--heads", flags.size.heads, "0 gives about one for each 32 of the width")->check(CLI::Range(0, 1024));
  of_new_model("--dropout", flags.size.dropout, "Its rate")->check(CLI::Range(0.0, 0.99));
  return examples::run(app, argc, argv, [&] {
    if (flags.teacher.empty() == (flags.objective == "distil"))
      throw CLI::ValidationError("--teacher", "goes with --objective distil");
    if (app.count("--noise") > 0 && flags.objective != "denoise")
      throw CLI::ValidationError("--noise", "needs --objective denoise");
    if (flags.size.heads > 0 && flags.size.width % flags.size.heads != 0)
      throw CLI::ValidationError("--heads", "must divide --width");
    run(flags);
  });
}
