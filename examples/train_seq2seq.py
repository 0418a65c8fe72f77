"""Fine-tune a T5 to rewrite endings, and keep the checkpoint with the best HMean on dev."""

import argparse

import numpy as np
import transformers

import entscore

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="google-t5/t5-small")
parser.add_argument("--train", default="train")
parser.add_argument("--dev", default="dev")
parser.add_argument("--judge", default="reader-fast")
parser.add_argument("--steps", type=int, default=2000)
parser.add_argument("--output", default="runs/seq2seq")
options = parser.parse_args()

tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(options.model)
train, dev = entscore.load_data(options.train), entscore.load_data(options.dev)
# Early checkpoints may write anything, and a refusal would stop the training.
metric = entscore.load("bleu,entscore,hmean", judge=options.judge, numbers_only=True, force=True)


def encode(story: dict) -> dict:
    source = f"context: {story['context']} ending: {story['original_ending']}"
    return tokenizer(source, text_target=story["references"][0])


def compute_metrics(result: transformers.EvalPrediction) -> dict[str, float]:
    ids = np.where(result.predictions < 0, tokenizer.pad_token_id, result.predictions)
    endings = tokenizer.batch_decode(ids, skip_special_tokens=True)
    return metric.compute(
        predictions=endings, references=dev["references"], contexts=dev["context"]
    )


every = min(500, options.steps)
trainer = transformers.Seq2SeqTrainer(
    model,
    transformers.Seq2SeqTrainingArguments(
        options.output,
        max_steps=options.steps,
        learning_rate=3e-4,
        eval_strategy="steps",
        eval_steps=every,
        save_steps=every,
        predict_with_generate=True,
        generation_max_length=64,
        metric_for_best_model="hmean",
        load_best_model_at_end=True,
        report_to="none",
    ),
    data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, model),
    train_dataset=train.map(encode),
    eval_dataset=dev.map(encode),
    processing_class=tokenizer,
    compute_metrics=compute_metrics,
)
trainer.train()
trainer.save_model()
trainer.log_metrics("eval", trainer.evaluate())
