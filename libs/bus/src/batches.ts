/** Gathers what is asked under one key until the present work has run dry, and asks it all at once. */
export class Batches<Question, Answer> {
  private readonly open = new Map<string, { questions: Question[]; answer: Promise<Answer> }>();

  constructor(private readonly askAll: (key: string, questions: Question[]) => Promise<Answer>) {}

  /** Returns the question's place in its batch, and the answer to the whole. */
  ask(key: string, question: Question): [index: number, answer: Promise<Answer>] {
    let batch = this.open.get(key);
    if (!batch) {
      const questions: Question[] = [];
      const answer = new Promise<Answer>((resolve) =>
        process.nextTick(() => {
          this.open.delete(key);
          resolve(this.askAll(key, questions));
        }),
      );
      this.open.set(key, (batch = { questions, answer }));
    }
    return [batch.questions.push(question) - 1, batch.answer];
  }
}
