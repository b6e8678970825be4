/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A calculator's life, its queue, and the thread that serves it. */
#include "exp/ec/calc.h"

#include <signal.h>
#include <sys/prctl.h>

static struct ec_calc *calcs; /* under the library lock */

static void init_queue(struct ec_calc *calc)
{
	pthread_mutex_init(&calc->engine, NULL);
	pthread_mutex_init(&calc->queue_lock, NULL);
	pthread_cond_init(&calc->queued, NULL);
	calc->oldest = NULL;
	calc->due = NULL;
	calc->end = &calc->oldest;
	calc->inflight = 0;
	calc->has_worker = false;
}

/* A child of fork has the calculators, but neither their threads nor their queued work. */
static void start_afresh(void)
{
	for (struct ec_calc *calc = calcs; calc; calc = calc->next) {
		calc->users -= calc->has_worker;
		calc->recent.inputs = 0;
		memset(&calc->cache, 0, sizeof(calc->cache));
		init_queue(calc);
	}
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, start_afresh);
}

struct ec_calc *ec_calc_create(struct ibv_pd *pd, const struct ibv_exp_ec_calc_init_attr *attr)
{
	struct ec_code code = { attr->k, attr->m, NULL };
	size_t size = ec_most_coefficients(&code);
	size_t room = roundup(EC_TABLES_ROOM(size), EC_VECTOR);
	size_t spare = EC_SPARE_ROOM(ec_most_blocks(&code));
	struct ec_calc *calc =
		allocate(sizeof(*calc) + EC_VECTOR + spare + 2 * (room + size), "a calculator");

	if (!calc)
		return NULL;
	calc->own_job = ec_job_create(&code);
	if (!calc->own_job) {
		free(calc);
		return NULL;
	}
	/* No table straddles two cache lines. */
	calc->spare = (uint8_t *)roundup((uintptr_t)(calc + 1), EC_VECTOR);
	calc->encoding = (struct ec_tables){ .w = attr->w, .bytes = calc->spare + spare };
	calc->recent = (struct ec_tables){ .w = attr->w, .bytes = calc->encoding.bytes + room };
	calc->recent_matrix = calc->recent.bytes + room;
	code.matrix = memcpy(calc->recent_matrix + size, attr->encode_matrix, size);
	ec_tables_fill(&calc->encoding, code.matrix, code.k, code.m);
	calc->public.pd = pd;
	calc->context = pd->context;
	calc->code = code;
	calc->max_inflight = attr->max_inflight_calcs;
	calc->polling = attr->polling;
	calc->users = 1;
	init_queue(calc);
	LINK_FIRST(&calcs, calc);
	return calc;
}

/* Releases the queue's lock. */
static void leave(struct ec_calc *calc)
{
	bool last = !--calc->users;

	pthread_mutex_unlock(&calc->queue_lock);
	if (!last)
		return;
	pthread_cond_destroy(&calc->queued);
	pthread_mutex_destroy(&calc->queue_lock);
	pthread_mutex_destroy(&calc->engine);
	free(calc->own_job);
	free(calc);
}

/* Stripe after stripe has the same losses or changes, so the last tables are kept. */
static const struct ec_tables *tables_for(struct ec_calc *calc, const struct ec_job *job)
{
	int rows = job->bases ? job->inputs / 2 : job->inputs;
	size_t size = (size_t)rows * job->outputs;

	if (job->encodes)
		return &calc->encoding;
	if (calc->recent.inputs != rows || calc->recent.outputs != job->outputs ||
	    memcmp(calc->recent_matrix, job->matrix, size) != 0)
		ec_tables_fill(&calc->recent, memcpy(calc->recent_matrix, job->matrix, size), rows,
			       job->outputs);
	return &calc->recent;
}

static void compute(struct ec_calc *calc, struct ec_job *job)
{
	uint8_t **inputs = job->blocks + job->bases, **outputs = inputs + job->inputs;

	for (int i = 0; i < job->bases; i++)
		if (outputs[i] != job->blocks[i])
			memmove(outputs[i], job->blocks[i], job->length);
	if (job->inputs && job->outputs)
		ec_combine(tables_for(calc, job), job->bases, inputs, job->length, calc->spare);
}

/* Expects the engine. The job's regions may have gone since it was queued. */
static void run_due_job(struct ec_calc *calc)
{
	struct ec_job *job = calc->due;
	struct ec_pin pin;

	if (!ec_regions_pin(calc->public.pd, job, &pin)) {
		compute(calc, job);
		ec_regions_unpin(&pin);
		job->status = IBV_EXP_EC_CALC_SUCCESS;
	}
	pthread_mutex_lock(&calc->queue_lock);
	calc->due = job->next;
	pthread_mutex_unlock(&calc->queue_lock);
}

static int prepare(struct ec_calc *calc, struct ec_job *job, const struct ec_request *request,
		   struct ec_region_cache *cache)
{
	return ec_job_describe(calc->context, job, &calc->code, request)
		       ?: ec_regions_locate(calc->public.pd, job, cache);
}

static int take_turn(struct ec_calc *calc, const struct ec_request *request, bool computes)
{
	int error;

	pthread_mutex_lock(&calc->engine);
	/* Jobs that are queued meanwhile may run too, but cannot keep us for ever. */
	for (uint32_t i = 0; calc->due && i < calc->max_inflight; i++)
		run_due_job(calc);
	error = prepare(calc, calc->own_job, request, &calc->cache);
	if (!error && computes)
		compute(calc, calc->own_job);
	pthread_mutex_unlock(&calc->engine);
	return error;
}

int ec_calc_run(struct ec_calc *calc, const struct ec_request *request)
{
	return take_turn(calc, request, true);
}

int ec_calc_settle(struct ec_calc *calc, const struct ec_request *request)
{
	return take_turn(calc, request, false);
}

/* Expects the queue's lock, and lets go of it for the callback. */
static void report_oldest(struct ec_calc *calc)
{
	struct ec_job *job = calc->oldest;
	struct ibv_exp_ec_comp *comp = job->comp;

	calc->oldest = job->next;
	if (!calc->oldest)
		calc->end = &calc->oldest;
	calc->inflight--;
	pthread_mutex_unlock(&calc->queue_lock);
	if (comp)
		comp->status = job->status;
	free(job);
	if (comp && comp->done)
		comp->done(comp);
	pthread_mutex_lock(&calc->queue_lock);
}

/* Expects the queue's lock, and a job. Returns false if another thread has the engine. */
static bool advance(struct ec_calc *calc, bool waits)
{
	bool has_engine;

	if (calc->oldest != calc->due)
		return true;
	pthread_mutex_unlock(&calc->queue_lock);
	has_engine = !(waits ? pthread_mutex_lock : pthread_mutex_trylock)(&calc->engine);
	if (has_engine) {
		if (calc->due)
			run_due_job(calc);
		pthread_mutex_unlock(&calc->engine);
	}
	pthread_mutex_lock(&calc->queue_lock);
	return has_engine;
}

static int serve(struct ec_calc *calc, int most, bool waits)
{
	int count = 0;

	while (count < most && !calc->closing && calc->oldest && advance(calc, waits)) {
		if (calc->oldest != calc->due) {
			report_oldest(calc);
			count++;
		}
	}
	return count;
}

int ec_calc_poll(struct ec_calc *calc, int most)
{
	int count;

	pthread_mutex_lock(&calc->queue_lock);
	calc->users++;
	count = serve(calc, most, false);
	leave(calc);
	return count;
}

static void *work(void *argument)
{
	struct ec_calc *calc = argument;

	prctl(PR_SET_NAME, "ibv_exp_ec");
	pthread_mutex_lock(&calc->queue_lock);
	while (!calc->closing)
		if (!serve(calc, 1, true) && !calc->closing && !calc->oldest)
			pthread_cond_wait(&calc->queued, &calc->queue_lock);
	leave(calc);
	return NULL;
}

static int start_worker(struct ec_calc *calc)
{
	sigset_t all, before;
	int error;

	/* Signals are for the application's threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&calc->worker, NULL, work, calc);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		return verbs_exp_refuse(calc->context, error,
					"cannot start the calculator's thread: %s",
					strerror(error));
	calc->users++;
	calc->has_worker = true; /* after the count, which a child of fork corrects by it */
	return 0;
}

static int enqueue(struct ec_calc *calc, struct ec_job *job)
{
	if (calc->closing)
		return verbs_exp_refuse(calc->context, EINVAL, "the calculator is being freed");
	if (calc->inflight >= calc->max_inflight)
		return verbs_exp_refuse(calc->context, EOVERFLOW,
					"the calculator has reached max_inflight_calcs, %u",
					calc->max_inflight);
	if (!calc->polling && !calc->has_worker && start_worker(calc))
		return errno;
	*calc->end = job;
	calc->end = &job->next;
	if (!calc->due)
		calc->due = job;
	calc->inflight++;
	pthread_cond_signal(&calc->queued);
	return 0;
}

int ec_calc_submit(struct ec_calc *calc, const struct ec_request *request,
		   struct ibv_exp_ec_comp *comp)
{
	struct ec_job *job = ec_job_create(&calc->code);
	int error = job ? prepare(calc, job, request, NULL) : ENOMEM;

	if (!error) {
		job->comp = comp;
		job->status = IBV_EXP_EC_CALC_FAIL;
		pthread_mutex_lock(&calc->queue_lock);
		error = enqueue(calc, job);
		pthread_mutex_unlock(&calc->queue_lock);
	}
	if (error)
		free(job);
	return error;
}

void ec_calc_destroy(struct ec_calc *calc)
{
	UNLINK(&calcs, calc);
	pthread_mutex_lock(&calc->queue_lock);
	calc->closing = true;
	pthread_cond_signal(&calc->queued);
	pthread_mutex_unlock(&calc->queue_lock);
	if (calc->has_worker && pthread_equal(calc->worker, pthread_self()))
		pthread_detach(calc->worker);
	else if (calc->has_worker)
		pthread_join(calc->worker, NULL);

	pthread_mutex_lock(&calc->queue_lock);
	calc->due = NULL;
	while (calc->oldest) {
		/* A polling calculator calls back only from a poll. */
		if (calc->polling)
			calc->oldest->comp = NULL;
		report_oldest(calc);
	}
	leave(calc);
}

static struct ec_calc *any_calc_of(const struct ibv_context *context)
{
	struct ec_calc *calc;

	library_lock();
	for (calc = calcs; calc && calc->context != context; calc = calc->next)
		;
	library_unlock();
	return calc;
}

void ec_calcs_close(struct ibv_context *context)
{
	struct ec_calc *calc;

	while ((calc = any_calc_of(context)))
		ec_calc_destroy(calc);
}
