// Turns each line into a vector, so that lines of like meaning get like vectors.
//
//   embed --model sentence-transformers/all-MiniLM-L6-v2 < sentences.txt

#include "common/model_flags.hpp"

int main(int argc, char** argv) {
  CLI::App app(
      "Prints a JSON array for each line of stdin. Lines are cut to the length that the model was trained on.");
  examples::ModelFlags flags;
  flags.add_to(app);
  return examples::run(app, argc, argv, [&] {
    const auto encoder = heed::SentenceEncoder::load(flags.model, flags.options());
    examples::for_stdin_lines([&](const std::vector<std::string>& lines) {
      // With floats for numbers, the JSON has just the digits that a float needs.
      using FloatJson =
          nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t, std::uint64_t, float>;
      for (const heed::Tensor<float>& vector : encoder(lines).split(1))
        std::cout << FloatJson(vector.to_vector()) << '\n';
    });
  });
}
