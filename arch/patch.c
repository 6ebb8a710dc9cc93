#include "arch/patch.h"

void patch_job_free(struct patch_job *job)
{
	vec_free(&job->code);
	vec_free(&job->patches);
	vec_free(&job->rows);
	vec_free(&job->islands);
	vec_free(&job->failures);
}
