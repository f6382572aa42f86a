// Finds the lines of a file that mean what a query means, or groups them by meaning.
//
//   echo "how do birds fly" | search --model sentence-transformers/all-MiniLM-L6-v2 --data passages.txt
//   ... --reranker cross-encoder/ms-marco-MiniLM-L6-v2
//   search --model sentence-transformers/all-MiniLM-L6-v2 --data passages.txt --clusters 5

#include "common/model_flags.hpp"

namespace {

using heed::Index;
using heed::Json;
using Vectors = heed::Tensor<float>;

struct Flags : examples::ModelFlags {
  std::string data;
  std::string reranker;
  Index top = 5;
  Index candidates = 32;
  Index clusters = 0;
};

/// The lines that are not blank, each with a vector of length 1, so that a dot product is a cosine.
struct Passages {
  std::vector<heed::Line> lines;
  Vectors vectors;

  Json describe(Index row, double score) const {
    const heed::Line& line = lines[heed::to_size(row)];
    return {{"line", line.number}, {"text", line.text}, {"score", score}};
  }
};

Passages read_passages(const std::string& path, const heed::SentenceEncoder& encoder) {
  std::vector<heed::Line> lines = heed::read_lines(path);
  std::erase_if(lines, [](const heed::Line& line) { return line.text.find_first_not_of(" \t") == std::string::npos; });
  heed::require(!lines.empty(), path, ": there must be a passage, got none");
  std::vector<std::string> texts(lines.size());
  std::ranges::transform(lines, texts.begin(), &heed::Line::text);
  return {lines, encoder(texts)};
}

/// Vectors find candidates quickly. A reranker reads the query together with each, which is slower and judges better.
Json best_matches(const std::string& query, const Vectors& vector, const Passages& passages,
                  const std::optional<heed::TextModel>& reranker, const Flags& flags) {
  const Index count =
      std::min(reranker ? std::max(flags.candidates, flags.top) : flags.top, std::ssize(passages.lines));
  auto [scores, rows] = topk(linear(vector, passages.vectors), count);
  if (reranker) {
    std::vector<std::string> texts;
    for (const Index row : rows.span()) texts.push_back(passages.lines[heed::to_size(row)].text);
    scores = stack(heed::classifier_logits(*reranker, std::vector(texts.size(), query), texts)).select(1, -1);
  }
  Json matches = Json::array();
  for (const Index place : topk(scores, std::min(flags.top, count)).indices.to_vector())
    matches.push_back(passages.describe(rows.at({place}), scores.at({place})));
  return {{"query", query}, {"matches", matches}};
}

/// K-means on the sphere. Each centre starts at the passage that is farthest from the centres so far.
Vectors cluster_centres(const Vectors& vectors, Index count) {
  Vectors centres = vectors.slice(0, 0, 1);
  while (centres.size(0) < count)
    centres = heed::cat({centres, vectors[argmin(amax(linear(vectors, centres), 1)).item()].unsqueeze(0)});
  for (int round = 0; round < 100; ++round) {
    // A trace of the old centre keeps one without members in its place.
    const Vectors sums = index_add(centres * 1e-3, 0, argmax(linear(vectors, centres), 1), vectors);
    const Vectors moved = sums * rsqrt(sum(sums * sums, 1, true));
    if (allclose(std::exchange(centres, moved), moved)) break;
  }
  return centres;
}

void print_clusters(const Passages& passages, Index count) {
  heed::require(count <= std::ssize(passages.lines), "--clusters must be at most the ", passages.lines.size(),
                " passages, got ", count);
  const auto [scores, nearest] = topk(linear(passages.vectors, cluster_centres(passages.vectors, count)), 1);
  std::vector<Json> members(heed::to_size(count), Json::array());
  for (const Index row : topk(scores.flatten(), scores.numel()).indices.to_vector())
    members[heed::to_size(nearest.at({row, 0}))].push_back(passages.describe(row, scores.at({row, 0})));
  for (Index cluster = 0; const Json& group : members)
    std::cout << Json{{"cluster", cluster++}, {"members", group}} << '\n';
}

void search_or_cluster(const Flags& flags) {
  auto encoder = heed::SentenceEncoder::load(flags.model, flags.options());
  encoder.normalize = true;
  const Passages passages = read_passages(flags.data, encoder);
  if (flags.clusters > 0) return print_clusters(passages, flags.clusters);
  std::optional<heed::TextModel> reranker;
  if (!flags.reranker.empty())
    reranker =
        heed::TextModel::load(flags.reranker, {.weights = flags.options().weights, .hub = {.show_progress = true}});
  examples::for_stdin_lines([&](const std::vector<std::string>& queries) {
    const Vectors vectors = encoder(queries);
    for (Index row = 0; const std::string& query : queries)
      std::cout << best_matches(query, vectors[row++], passages, reranker, flags) << '\n';
  });
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Prints the passages that match each line of stdin best, as JSON, or groups the passages.");
  Flags flags;
  flags.add_to(app);
  const auto count = CLI::Range(1, 1'000'000);
  app.add_option("--data", flags.data, "UTF-8 text, a passage a line")->type_name("FILE")->required();
  app.add_option("--top", flags.top, "Matches for each query")->check(count)->capture_default_str();
  auto* reranker = app.add_option("--reranker", flags.reranker, "A cross-encoder that orders the candidates");
  app.add_option("--candidates", flags.candidates, "For the reranker")
      ->check(count)
      ->needs(reranker)
      ->capture_default_str();
  app.add_option("--clusters", flags.clusters, "Group the passages, and read no queries")
      ->check(count)
      ->excludes(reranker);
  return examples::run(app, argc, argv, [&] { search_or_cluster(flags); });
}
