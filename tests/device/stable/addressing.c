/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the device says of itself, and who reaches whom: devices, ports, link layers and fabrics. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/traffic.h"

TEST(the_identity_suits_stock_programs)
{
	struct end *end = end_open(CONFIG(0), false);
	const struct ibv_device_attr *device = &end->device.orig_attr;
	struct ibv_port_attr port;
	union ibv_gid gid;
	__be16 pkey;

	expect(device->node_guid && device->sys_image_guid && device->vendor_id);
	expect_eq(device->node_guid, ibv_get_device_guid(end->context->device));
	expect(device->max_qp_rd_atom >= 16 && device->max_qp_init_rd_atom >= 16);
	expect(device->atomic_cap == IBV_ATOMIC_HCA && end->context->num_comp_vectors >= 1);
	expect_eq(end->context->device->node_type, IBV_NODE_CA);
	expect_eq(device->phys_port_cnt, 2);
	for (uint8_t number = 1; number <= 2; number++) {
		expect_ok(ibv_query_port(end->context, number, &port));
		expect(port.state == IBV_PORT_ACTIVE && port.active_mtu == IBV_MTU_4096);
		expect(port.link_layer == IBV_LINK_LAYER_INFINIBAND && port.lid);
		expect_eq(port.lid == end->port.lid, number == 1);
		for (int index = 0; index < 4; index++) {
			expect_ok(ibv_query_gid(end->context, number, index, &gid));
			expect(gid.global.interface_id);
		}
		expect(ibv_query_gid(end->context, number, port.gid_tbl_len, &gid));
		expect(!ibv_query_pkey(end->context, number, 0, &pkey) && pkey == 0xffff);
		expect(ibv_query_pkey(end->context, number, port.pkey_tbl_len, &pkey));
		expect_eq(ibv_get_pkey_index(end->context, number, 0xffff), 0);
	}
	expect_eq(ibv_query_port(end->context, 0, &port), EINVAL);
	expect_eq(ibv_query_port(end->context, 3, &port), EINVAL);
}

TEST(the_part_id_is_a_setting)
{
	setenv("IBV_SOFT_PART_ID", "4119", 1);
	expect_eq(end_open(CONFIG(0), false)->device.orig_attr.vendor_part_id, 4119);
}

static void create_between(const struct config *near, const struct config *far)
{
	server = end_open(far, true);
	client = end_with_qp(near);
	end_create_qp(server, TARGET);
}

TEST_EACH(devices_and_ports_of_one_link_layer_reach_each_other, variant, 3 * TRANSPORTS)
{
	bool ethernet = variant % 3 == 2;

	create_between(CONFIG(.device = ethernet ? "soft_2" : "soft_0", .port = 1,
			      .transport = variant / 3, .global_route = variant % 3),
		       CONFIG(.device = ethernet ? "soft_3" : "soft_1", .port = 2,
			      .transport = variant / 3, .global_route = variant % 3));
	expect(client->device.orig_attr.node_guid != server->device.orig_attr.node_guid);
	pair_connect(&patient_link);
	expect_delivery(client, server, 3000);
}

static void expect_unreachable(void)
{
	end_bring_up(client, &hasty_link, IBV_QPS_RTS);
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .length = 8);
	expect_memory(server);
}

TEST(a_qp_is_reached_only_at_its_own_port)
{
	struct ibv_port_attr other;

	pair_open(0);
	expect_ok(ibv_query_port(server->context, 2, &other));
	client->target.lid = other.lid;
	expect_unreachable();
}

TEST_EACH(a_foreign_gid_reaches_nobody, ethernet, 2)
{
	pair_open(.device = ethernet ? "soft_2" : "soft_0", .global_route = true);
	/* From the prefix reserved for documentation. */
	expect_eq(inet_pton(AF_INET6, "2001:db8::1", client->target.gid.raw), 1);
	expect_unreachable();
}

TEST(link_layers_are_apart)
{
	create_between(CONFIG(.device = "soft_2"),
		       CONFIG(.device = "soft_0", .global_route = true));
	pair_connect(&patient_link);
	expect_unreachable();
}

TEST(an_address_from_another_fabric_reaches_nobody)
{
	struct end *stranger = end_open(CONFIG(0), true);
	char fabric[128];

	end_create_qp(stranger, TARGET);
	snprintf(fabric, sizeof(fabric), "%s-other", getenv("IBV_SOFT_FABRIC"));
	setenv("IBV_SOFT_FABRIC", fabric, 1);
	pair_open(0);
	stranger->target = client->self;
	end_bring_up(stranger, &patient_link, IBV_QPS_RTS);
	/* Made in the same order, the server is the stranger's twin on this fabric. */
	client->target.lid = stranger->self.lid;
	client->target.qpn = stranger->self.qpn;
	expect_unreachable();
	expect_memory(stranger);
}

static void become_nobody(void)
{
	enum {
		NOBODY = 65534
	};

	expect_ok(setresgid(NOBODY, NOBODY, NOBODY));
	expect_ok(setresuid(NOBODY, NOBODY, NOBODY));
}

TEST(another_user_with_the_same_fabric_name_is_apart)
{
	if (geteuid()) {
		puts("skipped: only root can start a process of another user");
		return;
	}
	server = end_open(CONFIG(0), true);
	end_create_qp(server, TARGET);
	become_nobody();
	client = end_with_qp(CONFIG(0));
	pair_connect(&patient_link);
	expect_unreachable();
}

TEST_EACH(no_privilege_or_locked_memory_is_needed, way, WAYS)
{
	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }));
	/* Having changed its user, a process cannot be traced either. */
	if (!geteuid())
		become_nobody();
	pair_open(.way = way, .size = MIB);
	expect_delivery(client, server, 500000);
	perform(client, OK, IBV_WR_RDMA_READ, .length = MIB);
	model_copy(client, 0, server, 0, MIB);
	expect_memory(client);
}

static bool gid_of(const struct sockaddr *address, union ibv_gid *gid)
{
	*gid = (union ibv_gid){ .raw = { [10] = 0xff, 0xff } };
	if (address && address->sa_family == AF_INET)
		memcpy(gid->raw + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
	else if (address && address->sa_family == AF_INET6)
		memcpy(gid->raw, &((const struct sockaddr_in6 *)address)->sin6_addr, 16);
	else
		return false;
	return true;
}

TEST(ethernet_gids_mirror_the_hosts_addresses)
{
	struct end *end = end_open(CONFIG(.device = "soft_2"), false);
	struct ibv_gid_entry entries[512];
	ssize_t count = ibv_query_gid_table(end->context, entries, ARRAY_SIZE(entries), 0);
	struct ifaddrs *addresses;

	expect(end->port.link_layer == IBV_LINK_LAYER_ETHERNET && !end->port.lid && count > 0);
	expect_eq(ibv_query_gid_table(end->context, entries, 1, 0), -EINVAL);
	count = ibv_query_gid_table(end->context, entries, ARRAY_SIZE(entries), 0);
	expect_ok(getifaddrs(&addresses));
	for (const struct ifaddrs *host = addresses; host; host = host->ifa_next) {
		union ibv_gid gid;
		bool listed = false;

		if (!gid_of(host->ifa_addr, &gid) || !(host->ifa_flags & IFF_UP))
			continue;
		for (ssize_t i = 0; i < count; i++)
			listed |= !memcmp(&entries[i].gid, &gid, sizeof(gid)) &&
				  entries[i].gid_type == IBV_GID_TYPE_ROCE_V2 &&
				  entries[i].ndev_ifindex == if_nametoindex(host->ifa_name);
		/* A host may have more addresses than a table has room for. */
		if (!listed && count < 2L * end->port.gid_tbl_len)
			fail_here("an address of %s has no RoCE v2 GID", host->ifa_name);
	}
	freeifaddrs(addresses);
}

TEST(ethernet_needs_a_global_route)
{
	struct end *end = end_open(CONFIG(.device = "soft_2"), false);

	expect_null(ibv_create_ah(end->pd, &(struct ibv_ah_attr){ .dlid = 1, .port_num = 1 }),
		    EINVAL);
}

TEST(a_datagram_can_be_answered_from_every_ethernet_gid)
{
	pair_open(.device = "soft_2", .transport = UD);
	for (int index = 0; index < client->port.gid_tbl_len; index++) {
		struct ibv_ah_attr path = path_to_target(client);
		struct ibv_gid_entry entry;
		struct ibv_wc wc;

		if (ibv_query_gid_ex(client->context, 1, (uint32_t)index, &entry, 0) == ENODATA)
			continue;
		path.grh.sgid_index = (uint8_t)index;
		path.grh.dgid = entry.gid;
		client->ah = own(client, ibv_create_ah(client->pd, &path));
		post_receive(server, .length = KIB);
		perform(client, OK, IBV_WR_SEND, .length = 100);
		wc = expect_received(server, 0, OK);
		expect(wc.wc_flags & IBV_WC_GRH);
		server->ah =
			own(server, ibv_create_ah_from_wc(server->pd, &wc,
							  (struct ibv_grh *)server->buffer, 1));
		end_load(server);
		expect_delivery(server, client, 100);
	}
}

TEST_EACH(a_bad_device_list_is_an_error_that_names_the_setting, variant, 3)
{
	static const char *const lists[] = { "soft_0:wifi", "soft_0,soft_0", "a/b" };

	setenv("IBV_SOFT_DEVICES", lists[variant], 1);
	expect_null(ibv_get_device_list(NULL), EINVAL);
	expect(strstr(ibv_exp_last_error(), "IBV_SOFT_DEVICES"));
}

TEST(a_device_list_is_taken_as_people_type_it)
{
	setenv("IBV_SOFT_DEVICES", " mlx5_9 , second:ETH ", 1);
	expect_eq(end_open(CONFIG(.device = "mlx5_9"), false)->port.link_layer,
		  IBV_LINK_LAYER_INFINIBAND);
	expect_eq(end_open(CONFIG(.device = "second"), false)->port.link_layer,
		  IBV_LINK_LAYER_ETHERNET);
}

TEST(a_device_list_may_be_released_with_free_as_qperf_does)
{
	free(made(ibv_get_device_list(NULL)));
	expect(end_open(CONFIG(0), false)->context);
}

static void move_to_port_2(struct end *end, void *unused)
{
	(void)unused;
	end_move(end, IBV_QPS_SQD);
	expect_ok(ibv_modify_qp(end->qp, &(struct ibv_qp_attr){ .port_num = 2 }, IBV_QP_PORT));
	end_move(end, IBV_QPS_RTS);
}

TEST_EACH(a_qp_that_changes_its_port_leaves_its_connection, variant, 2 * WAYS)
{
	pair_create(CONFIG(.way = variant % WAYS));
	require(client->device.orig_attr.phys_port_cnt > 1, "a second port");
	pair_connect(&hasty_link);
	/* By the last of these, the two have found their fastest way. */
	for (int i = 0; i < 3; i++) {
		perform(client, OK, IBV_WR_RDMA_WRITE, .length = 8);
		sleep_ms(1);
	}
	model_copy(server, 0, client, 0, 8);
	end_run(variant / WAYS ? server : client, move_to_port_2, NULL, 0);
	perform(client, IBV_WC_RETRY_EXC_ERR, IBV_WR_RDMA_WRITE, .remote = 8, .length = 8);
	expect_memory(server);
}
