#pragma once

// Hugging Face models: loading, running and saving them, and what they do with text.

#include "heed/pretrained/chat_format.hpp"
#include "heed/pretrained/entities.hpp"
#include "heed/pretrained/model.hpp"
#include "heed/pretrained/predictions.hpp"
#include "heed/pretrained/question_answering.hpp"
#include "heed/pretrained/sentence_encoder.hpp"
#include "heed/pretrained/text_generation.hpp"
