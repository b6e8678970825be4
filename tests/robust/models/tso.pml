/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Memory in which each thread's plain stores wait in a queue, as on x86. The including model
 * defines THREADS and WORDS, and its threads have a parameter called "me".
 */
byte memory[WORDS];

typedef store_buffer {
	chan queue = [3] of { byte, byte };
	byte waiting[WORDS];
	byte latest[WORDS]
};
store_buffer buffers[THREADS];

#define LOAD(word) (buffers[me].waiting[word] -> buffers[me].latest[word] : memory[word])
#define FENCED (len(buffers[me].queue) == 0)

inline store(word, value)
{
	atomic {
		buffers[me].queue ! word, value;
		buffers[me].waiting[word]++;
		buffers[me].latest[word] = value
	}
}

/* membarrier(2): each thread passes a full fence at some moment during the call. */
inline barrier()
{
	for (other : 0 .. THREADS - 1) {
		empty(buffers[other].queue)
	}
	other = 0
}

proctype drain(byte me)
{
	byte word, value;
end:	do
	:: atomic {
		buffers[me].queue ? word, value;
		memory[word] = value;
		buffers[me].waiting[word]--;
		buffers[me].latest[word] = (buffers[me].waiting[word] -> buffers[me].latest[word] : 0);
		word = 0;
		value = 0
	   }
	od
}
