// The prompts that the conformance suite gets. Each gives the content of its messages.

import { elicitation, embedded, type Fields, image, type Request, text } from "./request.js";

const argumentsOf = (request: Request) => (request.params.arguments ?? {}) as Fields;

export const prompts: Record<string, (request: Request) => Fields[] | Promise<Fields[]>> = {
  test_simple_prompt: () => [text("A prompt.")],
  test_prompt_with_arguments: (request) => [text(JSON.stringify(argumentsOf(request)))],
  test_prompt_with_embedded_resource: (request) => [embedded(argumentsOf(request).resourceUri)],
  test_prompt_with_image: () => [image, text("Describe it.")],
  test_input_required_result_prompt: async (request) => {
    const question = elicitation("About what?", { context: { type: "string" } });
    return [text(JSON.stringify(await request.ask({ user_context: question })))];
  },
};
