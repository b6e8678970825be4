/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Names the pages of shared regions by files in /dev/shm. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <infiniband/driver_exp.h>

#include "src/core/shared_pages.h"
#include "src/core/util.h"

/*
 * The owner locks the file before it gets its name, and the owner's mapping keeps that lock alive.
 * An unlocked file was therefore left by a dead process, and whoever notices removes it.
 */
#define DIRECTORY "/dev/shm"
#define PREFIX DIRECTORY "/ibv_exp_mr."
#define PATH_SIZE sizeof(PREFIX "01234567")
#define SHORT_HANDLE_ATTEMPTS 16

/*
 * The file's user can always open it: to test the lock, and because older kernels pin only writable
 * shared pages. These bits hold what the region's owner denied that user.
 */
#define USER_MAY_NOT_READ S_ISVTX
#define USER_MAY_NOT_WRITE S_IXUSR

#define WRITING                                                                                    \
	(IBV_EXP_ACCESS_LOCAL_WRITE | IBV_EXP_ACCESS_REMOTE_WRITE | IBV_EXP_ACCESS_REMOTE_ATOMIC)

struct shared_pages {
	struct verbs_exp_shared_pages pages;
	pid_t creator; /* 0 in an import */
};

static void format_path(char path[PATH_SIZE], uint32_t handle)
{
	snprintf(path, PATH_SIZE, PREFIX "%08" PRIx32, handle);
}

static mode_t mode_for(uint64_t access)
{
	return S_IRUSR | S_IWUSR |
	       (access & IBV_EXP_ACCESS_SHARED_MR_USER_READ ? 0 : USER_MAY_NOT_READ) |
	       (access & IBV_EXP_ACCESS_SHARED_MR_USER_WRITE ? 0 : USER_MAY_NOT_WRITE) |
	       (access & IBV_EXP_ACCESS_SHARED_MR_GROUP_READ ? S_IRGRP : 0) |
	       (access & IBV_EXP_ACCESS_SHARED_MR_GROUP_WRITE ? S_IWGRP : 0) |
	       (access & IBV_EXP_ACCESS_SHARED_MR_OTHER_READ ? S_IROTH : 0) |
	       (access & IBV_EXP_ACCESS_SHARED_MR_OTHER_WRITE ? S_IWOTH : 0);
}

/* Returns a descriptor, or -1 with errno ENOENT if the owner is dead. */
static int open_if_owned(const char *path, int mode)
{
	int fd = open(path, mode | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB))
		return fd;
	unlink(path);
	close(fd);
	errno = ENOENT;
	return -1;
}

void shared_pages_remove_orphans(void)
{
	glob_t found;

	if (glob(PREFIX "????????", GLOB_NOSORT, NULL, &found))
		return;
	for (char **path = found.gl_pathv; *path; path++) {
		int fd = open_if_owned(*path, O_RDONLY);

		if (fd >= 0)
			close(fd);
	}
	globfree(&found);
}

/* Reserves the pages now, since touching a hole in a full tmpfs raises SIGBUS. */
static int reserve(int fd, size_t length)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct rlimit limit;
	int error;

	/* Trying would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && length > limit.rlim_cur)
		return EFBIG;
	pthread_once(&once, shared_pages_remove_orphans);
	error = posix_fallocate(fd, 0, (off_t)length);
	if (error == ENOSPC) {
		shared_pages_remove_orphans();
		error = posix_fallocate(fd, 0, (off_t)length);
	}
	return error == ENOSPC || error == EFBIG ? ENOMEM : error;
}

static int give_name(int fd, uint32_t *handle)
{
	char source[sizeof("/proc/self/fd/2147483647")];
	char path[PATH_SIZE];

	snprintf(source, sizeof(source), "/proc/self/fd/%d", fd);
	for (int attempt = 0;; attempt++) {
		if (getrandom(handle, sizeof(*handle), 0) < 0)
			return errno;
		/* Programs take 0 for none, and keep a handle in an int or in four hex digits. */
		*handle = *handle % (attempt < SHORT_HANDLE_ATTEMPTS ? UINT16_MAX : INT32_MAX) + 1;
		format_path(path, *handle);
		if (!linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW))
			return 0;
		if (errno != EEXIST)
			return errno;
	}
}

static int map(struct verbs_exp_shared_pages *pages, int fd, void *hint, bool writable)
{
	struct stat file;

	if (fstat(fd, &file))
		return errno;
	pages->length = file.st_size;
	pages->inode = file.st_ino;
	pages->addr = mmap(hint, pages->length, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
			   fd, 0);
	return pages->addr == MAP_FAILED ? errno : 0;
}

static int create(struct verbs_exp_shared_pages *pages, size_t length, mode_t mode)
{
	int fd = open(DIRECTORY, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
	int error;

	if (fd < 0)
		return errno;
	error = flock(fd, LOCK_EX) || fchmod(fd, mode) ? errno : reserve(fd, length);
	if (!error)
		error = map(pages, fd, NULL, true);
	if (!error) {
		error = give_name(fd, &pages->handle);
		if (error)
			munmap(pages->addr, pages->length);
	}
	close(fd);
	return error;
}

EXPORT struct verbs_exp_shared_pages *
verbs_exp_create_shared_pages(struct ibv_context *context, size_t length, uint64_t exp_access)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct shared_pages *shared;
	int error;

	if (!length || length > SIZE_MAX / 4)
		FAIL_OBJECT(verbs_exp_refuse(context, length ? ENOMEM : EINVAL,
					     "a shared region cannot have length %zu", length));
	shared = allocate(sizeof(*shared), "a shared region");
	if (!shared)
		return NULL;
	error = create(&shared->pages, roundup(length, page), mode_for(exp_access));
	if (error) {
		free(shared);
		FAIL_OBJECT(verbs_exp_refuse(context, error,
					     "cannot keep %zu shared bytes in %s: %s", length,
					     DIRECTORY, strerror(error)));
	}
	shared->creator = getpid();
	return &shared->pages;
}

static int check_user_rights(int fd, bool writable)
{
	struct stat file;

	if (fstat(fd, &file))
		return errno;
	if (file.st_uid != geteuid())
		return 0;
	return file.st_mode & (USER_MAY_NOT_READ | (writable ? USER_MAY_NOT_WRITE : 0)) ? EACCES
											: 0;
}

static int import(struct verbs_exp_shared_pages *pages, void *hint, bool writable)
{
	char path[PATH_SIZE];
	int error;
	int fd;

	format_path(path, pages->handle);
	fd = open_if_owned(path, O_RDWR);
	if (fd < 0 && errno == EACCES && !writable)
		fd = open_if_owned(path, O_RDONLY);
	if (fd < 0)
		return errno;
	error = check_user_rights(fd, writable);
	if (!error)
		error = map(pages, fd, hint, writable);
	close(fd);
	return error;
}

EXPORT struct verbs_exp_shared_pages *verbs_exp_import_shared_pages(struct ibv_context *context,
								    uint32_t handle, void *hint,
								    uint64_t exp_access)
{
	struct shared_pages *shared = allocate(sizeof(*shared), "a shared region");
	bool writable = exp_access & WRITING;
	int error;

	if (!shared)
		return NULL;
	shared->pages.handle = handle;
	error = import(&shared->pages, hint, writable);
	if (error) {
		free(shared);
		FAIL_OBJECT(verbs_exp_refuse(
			context, error,
			"cannot map the shared region with mr_handle %#" PRIx32 " for %s: %s",
			handle, writable ? "writing" : "reading", strerror(error)));
	}
	return &shared->pages;
}

EXPORT void verbs_exp_release_shared_pages(struct verbs_exp_shared_pages *pages)
{
	struct shared_pages *shared = container_of(pages, struct shared_pages, pages);
	int saved_errno = errno;
	char path[PATH_SIZE];

	if (shared->creator == getpid()) {
		format_path(path, pages->handle);
		unlink(path);
	}
	munmap(pages->addr, pages->length);
	free(shared);
	errno = saved_errno;
}
