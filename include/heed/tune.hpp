#pragma once

// Training pretrained models: fine-tuning, pretraining, distillation and alignment.

#include "heed/data.hpp"
#include "heed/pretrained.hpp"
#include "heed/tune/align/reward.hpp"
#include "heed/tune/align/rollouts.hpp"
#include "heed/tune/finetune.hpp"
#include "heed/tune/pretraining/noisy_batches.hpp"
#include "heed/tune/pretraining/objectives.hpp"
#include "heed/tune/student.hpp"
#include "heed/tune/tasks/answer.hpp"
#include "heed/tune/tasks/choose.hpp"
#include "heed/tune/tasks/classify.hpp"
#include "heed/tune/tasks/embed.hpp"
#include "heed/tune/tasks/seq2seq.hpp"
#include "heed/tune/tasks/tag.hpp"
