import pLimit from 'p-limit';
import { QuestionError } from './explain/explanation.js';

const MOST_WAITING = 64;

/**
 * Works out one answer at a time, and gives it to all who asked the same before it was begun. So nobody gets
 * an answer that is older than their question.
 */
export class SharedAnswers<T> {
  readonly #limit = pLimit(1);
  readonly #waiting = new Map<string, Promise<T>>();

  to(question: unknown, answer: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question);
    const known = this.#waiting.get(key);
    if (known) return known;
    if (this.#waiting.size >= MOST_WAITING)
      throw new QuestionError(429, 'too many different questions are waiting; try again');
    const result = this.#limit(() => {
      this.#waiting.delete(key);
      return answer();
    });
    this.#waiting.set(key, result);
    return result;
  }
}
