"""Teach a chat model to rewrite endings with GRPO, rewarded by minimal fit."""

import argparse

import torch
from trl import GRPOConfig, GRPOTrainer

import entscore

PROMPT = """A story now begins: {context}
Its old ending was: {original_ending}
Change as few words of the ending as you can, so that it fits. Reply with the ending alone."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--train", default="train")
parser.add_argument("--judge", default="reader-fast")
parser.add_argument("--steps", type=int, default=1000)
parser.add_argument("--output", default="runs/grpo")
options = parser.parse_args()


def add_prompt(story: dict) -> dict:
    return {"prompt": [{"role": "user", "content": PROMPT.format(**story)}]}


trainer = GRPOTrainer(
    options.model,
    reward_funcs=entscore.reward(judge=options.judge),
    train_dataset=entscore.load_data(options.train).map(add_prompt),
    args=GRPOConfig(
        options.output,
        max_steps=options.steps,
        max_completion_length=64,
        logging_steps=1,
        bf16=torch.cuda.is_available(),
        report_to="none",
    ),
)
trainer.train()
trainer.save_model()
trainer.save_state()
