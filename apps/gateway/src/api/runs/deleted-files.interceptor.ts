import { Bus } from '@convoke/bus';
import { Problem, type Run } from '@convoke/contracts';
import { deletions } from '@convoke/domain/conversations';
import { runs } from '@convoke/domain/runs';
import { Injectable, type CallHandler, type ExecutionContext, type NestInterceptor } from '@nestjs/common';
import { catchError, type Observable } from 'rxjs';
import type { GrantedRequest } from '../access/access';

/** A conversation's files go before its runs. A request that falls between the two must not blame the blob store. */
@Injectable()
export class DeletedFilesInterceptor implements NestInterceptor {
  constructor(private readonly bus: Bus) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const { run } = context.switchToHttp().getRequest<GrantedRequest>().granted;
    return next.handle().pipe(
      catchError(async (error: unknown) => {
        if (!(error instanceof Problem && run && (await this.isDeleted(run)))) throw error;
        throw new Problem('not_found', `The files of ${run.id} have been deleted with its conversation.`);
      }),
    );
  }

  /** In this order, since the mark outlasts the run. */
  private async isDeleted({ id, conversation_key }: Run): Promise<boolean> {
    const { read } = this.bus;
    return Boolean(await read.get(deletions(conversation_key))) || !(await read.get(runs(id)));
  }
}
