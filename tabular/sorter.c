#include "tabular/sorter.h"

#include <stdlib.h>
#include <string.h>

#include "tabular/scratch_file.h"

typedef struct {
    sort_pair least; /* of those that it has left */
    uint64_t next;
    uint64_t end;
    scratch_window window;
} sorted_run;

struct sorter {
    sort_pair unsorted[SORTER_RUN_PAIRS];
    size_t unsorted_count;
    scratch runs;
    sorted_run *heap; /* NULL until the merge begins; the run with the least pair is first */
    size_t heap_count;
};

sorter *sorter_new(void)
{
    return must_have(calloc(1, sizeof(sorter)));
}

void sorter_free(sorter *pairs)
{
    for (size_t i = 0; i < pairs->heap_count; i++)
        buffer_free(&pairs->heap[i].window.bytes);
    free(pairs->heap);
    scratch_free(&pairs->runs);
    free(pairs);
}

static int compare_pairs(const void *left, const void *right)
{
    const sort_pair *one = left;
    const sort_pair *other = right;
    if (one->key != other->key)
        return one->key < other->key ? -1 : 1;
    return (one->value > other->value) - (one->value < other->value);
}

static bool end_run(sorter *pairs, error *problem)
{
    span run = { (const char *)pairs->unsorted, pairs->unsorted_count * sizeof(sort_pair) };
    qsort(pairs->unsorted, pairs->unsorted_count, sizeof(sort_pair), compare_pairs);
    pairs->unsorted_count = 0;
    return scratch_add(&pairs->runs, run, problem);
}

bool sorter_add(sorter *pairs, sort_pair pair, error *problem)
{
    INVARIANT(pairs->heap == NULL, "pairs are added before any is taken");
    pairs->unsorted[pairs->unsorted_count++] = pair;
    return pairs->unsorted_count < SORTER_RUN_PAIRS || end_run(pairs, problem);
}

static bool advance(const sorter *pairs, sorted_run *run, error *problem)
{
    const char *bytes =
        scratch_view(&pairs->runs, &run->window, run->next, sizeof run->least, problem);
    if (bytes == NULL)
        return false;
    memcpy(&run->least, bytes, sizeof run->least);
    run->next += sizeof run->least;
    return true;
}

static void sink(sorter *pairs, size_t at)
{
    sorted_run *heap = pairs->heap;
    for (size_t child = 2 * at + 1; child < pairs->heap_count; at = child, child = 2 * at + 1) {
        if (child + 1 < pairs->heap_count &&
            compare_pairs(&heap[child + 1].least, &heap[child].least) < 0)
            child++;
        if (compare_pairs(&heap[at].least, &heap[child].least) <= 0)
            return;
        sorted_run parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool begin_merge(sorter *pairs, error *problem)
{
    if (!end_run(pairs, problem))
        return false;
    const uint64_t run_bytes = sizeof pairs->unsorted;
    uint64_t length = scratch_length(&pairs->runs);
    pairs->heap = must_have(calloc((size_t)(length / run_bytes) + 1, sizeof *pairs->heap));
    for (uint64_t start = 0; start < length; start += run_bytes) {
        sorted_run *run = &pairs->heap[pairs->heap_count++];
        *run = (sorted_run){ .next = start,
                             .end = length - start < run_bytes ? length : start + run_bytes,
                             .window.ahead = 8192 };
        if (!advance(pairs, run, problem))
            return false;
    }
    for (size_t at = pairs->heap_count / 2; at > 0; at--)
        sink(pairs, at - 1);
    return true;
}

read_result sorter_next(sorter *pairs, sort_pair *pair, error *problem)
{
    if (pairs->heap == NULL && !begin_merge(pairs, problem))
        return READ_FAILED;
    if (pairs->heap_count == 0)
        return READ_END;
    sorted_run *first = &pairs->heap[0];
    *pair = first->least;
    if (first->next == first->end) {
        buffer_free(&first->window.bytes);
        *first = pairs->heap[--pairs->heap_count];
    } else if (!advance(pairs, first, problem)) {
        return READ_FAILED;
    }
    sink(pairs, 0);
    return READ_ONE;
}
