/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Idioms of programs written for MLNX_OFED. Valid as C and as C++; it exits with 0 if all hold. */
#include <infiniband/verbs.h>
#include <infiniband/arch.h>
#include <infiniband/driver.h>
#include <infiniband/peer_ops.h>

/* stdio.h, stdlib.h and string.h must come with verbs.h. */
#define EXPECT(fact) ((fact) ? (void)0 : (fprintf(stderr, "not so: %s\n", #fact), exit(1)))

/* Under -fstrict-enums a case that is not a true enumerator is dropped. */
static struct ibv_exp_dct *target_of(const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EXP_EVENT_DCT_KEY_VIOLATION:
	case IBV_EXP_EVENT_DCT_ACCESS_ERR:
	case IBV_EXP_EVENT_DCT_REQ_ERR:
		return event->element.dct;
	default:
		return NULL;
	}
}

int main(void)
{
	struct ibv_exp_dct *(*volatile find_target)(const struct ibv_async_event *) = target_of;
	const unsigned char big_endian[8] = { 1, 2, 3, 4, 5, 6, 7, 8 };
	struct ibv_exp_device_attr device_attr;
	struct ibv_qp_init_attr_ex qp_attr;
	struct ibv_exp_port_attr port_attr;
	struct ibv_async_event event;
	struct ibv_exp_dct dct;
	uint64_t word = htonll(0x0102030405060708);

	EXPECT(memcmp(&word, big_endian, sizeof(word)) == 0);
	EXPECT(ntohll(word) == 0x0102030405060708);

	event.event_type = IBV_EXP_EVENT_DCT_REQ_ERR;
	event.element.dct = &dct;
	EXPECT(find_target(&event) == &dct);
	EXPECT(container_of(&dct.dct_num, struct ibv_exp_dct, dct_num) == &dct);

	qp_attr.qp_type = IBV_EXP_QPT_DC_INI;
	EXPECT(qp_attr.qp_type == 32);

	device_attr.comp_mask = IBV_EXP_DEVICE_ATTR_RESERVED - 1;
	EXPECT(device_attr.comp_mask == UINT32_MAX);

	port_attr.comp_mask = IBV_EXP_QUERY_PORT_ATTR_MASK1;
	port_attr.link_layer = IBV_LINK_LAYER_ETHERNET;
	EXPECT(port_attr.port_attr.link_layer == IBV_LINK_LAYER_ETHERNET);

	mb();
	rmb();
	wmb();
	wc_wmb();
	nc_wmb();

	/* These need only be declared. */
	EXPECT(sizeof(&ibv_read_sysfs_file) == sizeof(&ibv_register_driver));
	return 0;
}
