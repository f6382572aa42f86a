#pragma once

// A toy corpus with real work for a translator: Spanish articles and adjectives agree with the noun, the adjective
// follows it, "to be" is two verbs, and English negation needs a "do" that Spanish lacks.

#include <string>
#include <vector>

#include "heed/data/pairs.hpp"

namespace translate {

/// A word or phrase in both languages.
struct Phrase {
  std::string english, spanish;

  Phrase operator+(const Phrase& next) const { return {english + " " + next.english, spanish + " " + next.spanish}; }
};

/// A phrase with its gender and number, which the words around it agree with.
struct Noun {
  Phrase phrase;
  bool feminine = false, plural = false;

  /// Gives a Spanish stem its ending: roj-o, roj-a, roj-os, roj-as.
  Phrase agreeing(const Phrase& stem) const {
    return {stem.english, stem.spanish + (feminine ? "a" : "o") + (plural ? "s" : "")};
  }
};

/// "the book", "a red book", "these new chairs" and the like, with or without the indefinite ones.
inline std::vector<Noun> noun_phrases(bool with_indefinite) {
  constexpr bool la = true;  // marks the feminine ones
  const Noun nouns[] = {{{"book", "libro"}},      {{"car", "coche"}},    {{"hat", "sombrero"}},
                        {{"plate", "plato"}},     {{"coat", "abrigo"}},  {{"table", "mesa"}, la},
                        {{"chair", "silla"}, la}, {{"cup", "taza"}, la}, {{"shirt", "camisa"}, la},
                        {{"key", "llave"}, la}};
  const Phrase adjectives[] = {
      {"red", "roj"}, {"white", "blanc"}, {"black", "negr"}, {"yellow", "amarill"}, {"new", "nuev"}};
  std::vector<Noun> phrases;
  for (const auto& [one, feminine, _] : nouns) {
    const Noun singular{one, feminine, false};
    const Noun plural{{one.english + "s", one.spanish + "s"}, feminine, true};
    const auto add = [&](const Phrase& article, const Noun& noun) {
      phrases.push_back({article + noun.phrase, noun.feminine, noun.plural});
      for (const Phrase& stem : adjectives) {
        const Phrase adjective = noun.agreeing(stem);
        const Phrase described{(adjective + noun.phrase).english, (noun.phrase + adjective).spanish};
        phrases.push_back({article + described, noun.feminine, noun.plural});
      }
    };
    add({"the", feminine ? "la" : "el"}, singular);
    add({"the", feminine ? "las" : "los"}, plural);
    add({"this", feminine ? "esta" : "este"}, singular);
    add(plural.agreeing({"these", "est"}), plural);
    if (with_indefinite) add({"a", feminine ? "una" : "un"}, singular);
  }
  return phrases;
}

/// Every sentence of the grammar, each once and always in the same order.
inline std::vector<heed::TextPair> generate_corpus() {
  std::vector<heed::TextPair> corpus;
  const auto say = [&](Phrase sentence) {
    for (std::string* text : {&sentence.english, &sentence.spanish}) text->front() -= 'a' - 'A';
    corpus.push_back({sentence.english + ".", sentence.spanish + "."});
  };
  // What a thing is like takes "ser", and the state that it is in takes "estar".
  const Phrase qualities[] = {{"expensive", "car"}, {"cheap", "barat"}, {"small", "pequeñ"}, {"pretty", "bonit"}};
  const Phrase states[] = {{"clean", "limpi"}, {"dirty", "suci"}, {"dry", "sec"}, {"wet", "mojad"}};
  for (const Noun& noun : noun_phrases(false)) {
    const auto describe = [&](const Phrase& is, const Phrase& stem) {
      say(noun.phrase + is + noun.agreeing(stem));
      say(noun.phrase + Phrase{is.english + " not", "no " + is.spanish} + noun.agreeing(stem));
    };
    for (const Phrase& quality : qualities) describe(noun.plural ? Phrase{"are", "son"} : Phrase{"is", "es"}, quality);
    for (const Phrase& state : states) describe(noun.plural ? Phrase{"are", "están"} : Phrase{"is", "está"}, state);
  }
  const Noun people[] = {{.phrase = {"the boy", "el niño"}},
                         {.phrase = {"the woman", "la mujer"}},
                         {.phrase = {"the men", "los hombres"}, .plural = true},
                         {.phrase = {"the girls", "las niñas"}, .plural = true}};
  const Phrase verbs[] = {
      {"buy", "compra"}, {"sell", "vende"}, {"want", "quiere"}, {"need", "necesita"}, {"see", "ve"}};
  for (const Noun& object : noun_phrases(true)) {
    for (const auto& [who, _, plural] : people) {
      for (const Phrase& verb : verbs) {
        const std::string spanish = verb.spanish + (plural ? "n" : "");
        say(who + Phrase{verb.english + (plural ? "" : "s"), spanish} + object.phrase);
        say(who + Phrase{plural ? "do not" : "does not", "no"} + Phrase{verb.english, spanish} + object.phrase);
      }
    }
  }
  return corpus;
}

}  // namespace translate
