/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Finding, creating and removing a fabric's directory, safely against other users and crashes. */
#include "fabric/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REGISTRY "registry"
#define HOME_SIZE 48
#define PATIENCE (5 * SOFT_SEC)

static bool is_private_directory(int parent, const char *name)
{
	struct stat status;

	return !fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISDIR(status.st_mode) &&
	       status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO));
}

/*
 * Looks for a home of this user, other than @home, that is in use. Empty ones are removed on the
 * way. Of two racing creators at least one sees the other's directory, and then either removes it
 * before it is used or adopts it. Returns 0 with the path in @home, or ENOENT, or another error.
 */
static int find_home(char home[HOME_SIZE])
{
	DIR *root = opendir(SOFT_SHM_ROOT);
	char prefix[HOME_SIZE];
	struct dirent *entry;
	int error = ENOENT;
	size_t length;

	if (!root)
		return errno == ENOENT ? ENOTDIR : errno;
	length = snprintf(prefix, sizeof(prefix), "ibv-soft-%u.", geteuid());
	while (error && (entry = readdir(root))) {
		const char *name = entry->d_name;

		if (strncmp(name, prefix, length) != 0 || strlen(name) != length + 6 ||
		    (home[0] && !strcmp(name, home + sizeof(SOFT_SHM_ROOT))) ||
		    !is_private_directory(dirfd(root), name) ||
		    !unlinkat(dirfd(root), name, AT_REMOVEDIR) || errno != ENOTEMPTY)
			continue;
		if (home[0])
			rmdir(home);
		snprintf(home, HOME_SIZE, SOFT_SHM_ROOT "/%.32s", name);
		error = 0;
	}
	closedir(root);
	return error;
}

static int choose_home(char home[HOME_SIZE])
{
	int error;

	home[0] = '\0';
	error = find_home(home);
	if (error != ENOENT)
		return error;
	snprintf(home, HOME_SIZE, SOFT_SHM_ROOT "/ibv-soft-%u.XXXXXX", geteuid());
	if (!mkdtemp(home))
		return errno;
	error = find_home(home);
	if (error && error != ENOENT)
		rmdir(home);
	return error == ENOENT ? 0 : error;
}

static void remove_sockets(int fabric)
{
	int fd = openat(fabric, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	struct dirent *entry;

	if (!listing) {
		if (fd >= 0)
			close(fd);
		return;
	}
	while ((entry = readdir(listing)))
		if (entry->d_type == DT_SOCK)
			unlinkat(fabric, entry->d_name, 0);
	closedir(listing);
}

static bool is_linked(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_nlink;
}

static void remove_if_abandoned(int home, const char *name)
{
	int fabric = openat(home, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int registry;

	if (fabric < 0)
		return;
	registry = openat(fabric, REGISTRY, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (registry >= 0) {
		if (!flock(registry, LOCK_EX | LOCK_NB) && is_linked(registry)) {
			remove_sockets(fabric);
			unlinkat(fabric, REGISTRY, 0);
		}
		close(registry);
	}
	close(fabric);
	unlinkat(home, name, AT_REMOVEDIR);
}

/* Removes each of this user's fabrics that has no member left, however its members ended. */
static void sweep(const char *fabric_path)
{
	char home[HOME_SIZE];
	struct dirent *entry;
	DIR *listing;

	snprintf(home, sizeof(home), "%.*s", (int)(strrchr(fabric_path, '/') - fabric_path),
		 fabric_path);
	listing = opendir(home);
	while (listing && (entry = readdir(listing)))
		if (entry->d_name[0] != '.')
			remove_if_abandoned(dirfd(listing), entry->d_name);
	if (listing)
		closedir(listing);
	rmdir(home);
}

static int lock_registry(struct soft_directory *directory, int fabric, soft_registry_builder build)
{
	int fd = directory->registry_fd;

	if (!flock(fd, LOCK_EX | LOCK_NB) && is_linked(fd)) {
		int error;

		sweep(directory->path);
		remove_sockets(fabric);
		error = ftruncate(fd, 0) || fchmod(fd, S_IRUSR | S_IWUSR) ? errno : build(fd);
		if (error)
			return error;
	}
	if (flock(fd, LOCK_SH | LOCK_NB))
		return errno;
	return is_linked(fd) ? 0 : EAGAIN;
}

/* ENOENT and EAGAIN mean that another process got in between. */
static int try_enter(struct soft_directory *directory, uint64_t fabric_id,
		     soft_registry_builder build)
{
	char home[HOME_SIZE];
	int error = choose_home(home);
	int fabric, parent;

	if (error)
		return error;
	snprintf(directory->path, sizeof(directory->path), "%s/%016" PRIx64, home, fabric_id);
	/* The home may have been removed since, and its name taken by someone else. */
	parent = open(home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (parent < 0)
		return errno;
	if (!is_private_directory(parent, "."))
		error = EAGAIN;
	else if (mkdirat(parent, strrchr(directory->path, '/') + 1, S_IRWXU) && errno != EEXIST)
		error = errno;
	fabric = error ? -1
		       : openat(parent, strrchr(directory->path, '/') + 1,
				O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (!error && fabric < 0)
		error = errno;
	close(parent);
	if (error)
		return error;

	directory->registry_fd = openat(fabric, REGISTRY, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
					S_IRUSR | S_IWUSR);
	error = directory->registry_fd < 0 ? errno : lock_registry(directory, fabric, build);
	close(fabric);
	if (error && directory->registry_fd >= 0)
		close(directory->registry_fd);
	return error;
}

int soft_directory_enter(struct soft_directory *directory, uint64_t fabric_id,
			 soft_registry_builder build)
{
	uint64_t deadline = soft_now() + PATIENCE;
	int error;

	directory->path[0] = '\0';
	while ((error = try_enter(directory, fabric_id, build)) == ENOENT || error == EAGAIN) {
		uint64_t now = soft_now();

		if (now > deadline)
			return ETIMEDOUT;
		/* The clock's low bits keep rivals from retrying in step. */
		nanosleep(&(struct timespec){ .tv_nsec = (long)(now * 997 % SOFT_MSEC) }, NULL);
	}
	if (error && directory->path[0])
		sweep(directory->path);
	return error;
}

void soft_directory_leave(struct soft_directory *directory)
{
	/* A child that is between fork and exec shares the lock, so closing would not drop it. */
	flock(directory->registry_fd, LOCK_UN);
	close(directory->registry_fd);
	sweep(directory->path);
}
