/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Flow rules, held against a model that tries every rule in turn. */
#include "wire.h"

enum {
	QPS = 6,
	RULES = 40,
	MARKER = 0xfe
};

/* Few values for each field, so that rules and frames often meet. */
static struct headers random_headers(void)
{
	const uint8_t protocols[] = { IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP };
	const int versions[] = { 0, 4, 4, 6, 6 };
	struct headers headers = {
		.to = random_below(2) | (random_below(4) ? 0 : MULTICAST),
		.from = random_below(2),
		.tagged = random_below(2),
		.ip = versions[random_below(5)],
		.src_ip = { random_below(2), [15] = random_below(2) },
		.dst_ip = { [3] = random_below(4) },
		.protocol = protocols[random_below(3)],
		.traffic_class = random_below(2) * 0x84,
		.hop_limit = 1 + random_below(2),
		.flow_label = random_below(2) * 0xabcde,
		.fragment = random_below(4) ? random_below(2) * 0x4000 : 0x2000,
		.option_words = random_below(3),
		.src_port = 1000 + random_below(2),
		.dst_port = 2000 + random_below(2),
	};

	headers.vlan = headers.tagged ? random_below(2) * 0x2005 : 0;
	return headers;
}

/* The filters that would match all of @headers. */
static struct ibv_flow_spec link_spec(const struct headers *headers)
{
	const uint16_t types[] = { [0] = 0x88b5, [4] = 0x0800, [6] = 0x86dd };
	struct ibv_flow_spec spec = *SPEC(eth, ETH,
					  .val = { .ether_type = htobe16(types[headers->ip]),
						   .vlan_tag = htobe16(headers->vlan) });

	write_mac(spec.eth.val.dst_mac, headers->to);
	write_mac(spec.eth.val.src_mac, headers->from);
	return spec;
}

static struct ibv_flow_spec network_spec(const struct headers *headers)
{
	struct ibv_flow_spec spec;

	if (headers->ip == 4) {
		spec = *SPEC(ipv4_ext, IPV4_EXT,
			     .val = { 0, 0, headers->protocol, headers->traffic_class,
				      headers->hop_limit, headers->fragment >> 13 });
		memcpy(&spec.ipv4_ext.val.src_ip, headers->src_ip, 4);
		memcpy(&spec.ipv4_ext.val.dst_ip, headers->dst_ip, 4);
		return spec;
	}
	memset(&spec, 0, sizeof(spec));
	spec.hdr = SPEC(ipv6, IPV6, .val = { .flow_label = 0 })->hdr;
	spec.ipv6.val.flow_label = htobe32(headers->flow_label);
	spec.ipv6.val.next_hdr = headers->protocol;
	spec.ipv6.val.traffic_class = headers->traffic_class;
	spec.ipv6.val.hop_limit = headers->hop_limit;
	memcpy(spec.ipv6.val.src_ip, headers->src_ip, 16);
	memcpy(spec.ipv6.val.dst_ip, headers->dst_ip, 16);
	return spec;
}

static struct ibv_flow_spec ports_spec(const struct headers *headers)
{
	struct ibv_flow_spec spec = *SPEC(
		tcp_udp, TCP, .val = { htobe16(headers->dst_port), htobe16(headers->src_port) });

	if (headers->protocol == IPPROTO_UDP)
		spec.hdr.type = IBV_FLOW_SPEC_UDP;
	return spec;
}

struct layers {
	int count;
	struct ibv_flow_spec specs[3];
};

static struct layers layers_of(const struct headers *headers)
{
	struct layers layers = { 1, { link_spec(headers) } };

	if (headers->ip)
		layers.specs[layers.count++] = network_spec(headers);
	if (headers->ip && headers->protocol != IPPROTO_ICMP &&
	    !(headers->ip == 4 && headers->fragment == 0x2000))
		layers.specs[layers.count++] = ports_spec(headers);
	return layers;
}

/* A spec's value is followed by its mask. */
static uint8_t *filter_of(const struct ibv_flow_spec *spec, size_t *size)
{
#define FILTER(member) (*size = sizeof(spec->member.val), (uint8_t *)&spec->member.val)
	if (spec->hdr.type == IBV_FLOW_SPEC_ETH)
		return FILTER(eth);
	if (spec->hdr.type == IBV_FLOW_SPEC_IPV4_EXT)
		return FILTER(ipv4_ext);
	return spec->hdr.type == IBV_FLOW_SPEC_IPV6 ? FILTER(ipv6) : FILTER(tcp_udp);
}

struct model_rule {
	struct layers filters;
	int rank, qp;
	bool passes_on, drops, multicast_only;
	struct ibv_flow *flow;
};

static bool spec_matches(const struct ibv_flow_spec *spec, const struct headers *headers)
{
	struct layers layers = layers_of(headers);

	if (spec->hdr.type == IBV_FLOW_SPEC_ETH && spec->eth.mask.vlan_tag && !headers->tagged)
		return false;
	for (int i = 0; i < layers.count; i++) {
		size_t size;
		const uint8_t *actual = filter_of(&layers.specs[i], &size);
		const uint8_t *wanted = filter_of(spec, &size);
		uint8_t difference = 0;

		if (layers.specs[i].hdr.type != spec->hdr.type)
			continue;
		for (size_t at = 0; at < size; at++)
			difference |= (actual[at] ^ wanted[at]) & wanted[size + at];
		return !difference;
	}
	return false;
}

static bool rule_matches(const struct model_rule *rule, const struct headers *headers)
{
	for (int i = 0; i < rule->filters.count; i++)
		if (!spec_matches(&rule->filters.specs[i], headers))
			return false;
	return !rule->multicast_only || (headers->to & MULTICAST);
}

/* A bit for each QP that gets the frame. */
static unsigned int model_steer(const struct model_rule *rules, const struct headers *headers)
{
	unsigned int qps = 0;

	for (int rank = -1; rank <= 5; rank++) {
		bool kept = false, dropped = false;
		unsigned int more = 0;

		for (const struct model_rule *rule = rules; rule < rules + RULES; rule++) {
			if (rule->rank != rank || !rule_matches(rule, headers))
				continue;
			more |= 1U << rule->qp;
			kept |= !rule->passes_on;
			dropped |= rule->drops;
		}
		if (kept)
			return dropped ? qps : qps | more;
		qps |= more;
	}
	return qps;
}

static void add_random_filters(struct model_rule *model, struct rule *rule)
{
	struct headers example = random_headers();
	struct layers layers = layers_of(&example);

	for (int i = 0; i < layers.count; i++) {
		struct ibv_flow_spec *spec = &layers.specs[i];
		size_t size;
		uint8_t *filter = filter_of(spec, &size);

		if (i + 1 < layers.count && !random_below(3))
			continue;
		for (size_t at = 0; at < size; at++)
			filter[size + at] = random_below(2) ? 0 : 0xff >> random_below(2);
		if (!i && random_below(2))
			memset(spec->eth.mask.dst_mac, 0xff, sizeof(spec->eth.mask.dst_mac));
		model->filters.specs[model->filters.count++] = *spec;
		add_spec(rule, spec);
	}
}

static struct model_rule add_random_rule(struct end *end, struct ibv_qp **qps)
{
	struct model_rule model = { .rank = (int)random_below(4), .qp = (int)random_below(QPS) };
	struct rule rule = RULE(.priority = model.rank * 21845);
	size_t kind = random_below(60);

	if (kind < 3) {
		rule.attr.type = IBV_FLOW_ATTR_SNIFFER - kind;
		model.rank = kind ? 3 + (int)kind : -1;
		model.passes_on = !kind;
		model.multicast_only = kind == 1;
	} else {
		add_random_filters(&model, &rule);
		model.passes_on = kind < 12;
		model.drops = kind > 54;
		rule.attr.flags = model.passes_on ? IBV_FLOW_ATTR_FLAGS_DONT_TRAP : 0;
	}
	if (model.drops)
		add_spec(&rule, SPEC(drop, ACTION_DROP));
	model.flow = steer(end, qps[model.qp], rule);
	return model;
}

static void post_to(struct end *end, struct ibv_qp *qp, uint64_t id)
{
	struct ibv_sge sge = buffer_sge(end, INBOX, 1000);
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	expect_ok(ibv_post_recv(qp, &wr, &bad));
}

/* A marker follows each frame, on a port of its own, so that we know when nothing more can come. */
static unsigned int observe(struct end *sender, struct end *end, struct ibv_qp **qps,
			    const struct headers *headers)
{
	struct frame frame = make_frame(headers, NULL, 64);
	struct frame marker = make_frame(HEADERS(.to = MARKER), NULL, 500);
	unsigned int seen = 0;
	struct ibv_wc wc;

	send_frame(sender, &frame, 0);
	send_frame(sender, &marker, 0);
	for (bool marked = false; poll_within(end, RECEIVE_QUEUE, marked ? 0 : PATIENCE_MS, &wc);) {
		expect_ok(wc.status);
		post_to(end, qps[wc.wr_id], wc.wr_id);
		marked |= wc.wr_id == QPS;
		if (wc.byte_len != frame.length)
			continue;
		expect(!(seen >> wc.wr_id & 1));
		seen |= 1U << wc.wr_id;
	}
	return seen;
}

TEST_EACH(rules_steer_as_the_model_says, seed, 8)
{
	struct end *sender = open_station(false, NULL), *end = open_ethernet(false);
	struct rule marker_rule = rule_for(MARKER);
	struct model_rule rules[RULES];
	struct ibv_qp *qps[QPS + 1];
	int delivered = 0;

	random_seed(seed);
	for (int i = 0; i <= QPS; i++) {
		qps[i] = create_raw_qp(end, NULL);
		for (int receives = 0; receives < 4; receives++)
			post_to(end, qps[i], i);
	}
	marker_rule.attr.port = 2;
	steer(end, qps[QPS], marker_rule);
	for (int i = 0; i < RULES; i++)
		rules[i] = add_random_rule(end, qps);
	for (int round = 0; round < 500; round++) {
		struct model_rule *replaced = &rules[random_below(RULES)];
		struct headers headers = random_headers();
		unsigned int wanted = model_steer(rules, &headers);

		expect_eq(observe(sender, end, qps, &headers), wanted);
		delivered += wanted != 0;
		expect_ok(destroy(end, replaced->flow));
		*replaced = add_random_rule(end, qps);
	}
	expect(delivered > 100);
}

TEST(each_of_ten_thousand_rules_gives_its_own_tag)
{
	struct end *sender = open_station(false, NULL), *end = open_ethernet(false);
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 4, .wc_flags = IBV_WC_EX_WITH_FLOW_TAG };
	struct ibv_cq_ex *cq = made(ibv_create_cq_ex(end->context, &cq_attr));
	static struct ibv_flow *flows[10000];

	end->qp = create_raw_qp(end, RAW(.recv_cq = own(end, ibv_cq_ex_to_cq(cq))));
	for (int i = 0; i < ARRAY_SIZE(flows); i++) {
		struct rule rule = RULE();

		add_spec(&rule,
			 SPEC(tcp_udp, UDP, .val.dst_port = htobe16(i), .mask.dst_port = 0xffff));
		add_spec(&rule, SPEC(flow_tag, ACTION_TAG, 7 * i));
		flows[i] = made(ibv_create_flow(end->qp, &rule.attr));
	}
	for (int i = 0; i < ARRAY_SIZE(flows); i++) {
		struct frame frame = make_frame(
			HEADERS(.ip = 4, .protocol = IPPROTO_UDP, .dst_port = i), NULL, 20);
		uint64_t deadline = deadline_in(PATIENCE_MS);

		post_inbox(end, 0);
		send_frame(sender, &frame, 0);
		while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }))
			expect(now_ns() < deadline);
		expect_eq(ibv_wc_read_flow_tag(cq), 7 * i);
		ibv_end_poll(cq);
		expect_ok(ibv_destroy_flow(flows[i]));
	}
}

TEST(an_exp_rule_steers_too)
{
	struct end *sender = open_station(false, NULL), *end = open_station(false, NULL);
	struct {
		struct ibv_exp_flow_attr attr;
		struct ibv_exp_flow_spec_ipv4 ipv4;
	} rule = { { .num_of_specs = 1, .port = 1 },
		   { IBV_EXP_FLOW_SPEC_IPV4, sizeof(rule.ipv4), .val.dst_ip = htobe32(0x0a010000),
		     .mask.dst_ip = htobe32(0xffff0000) } };
	struct ibv_exp_flow *flow = made(ibv_exp_create_flow(end->qp, &rule.attr));
	struct frame outside = make_frame(HEADERS(.ip = 4, .dst_ip = { 10, 2, 3, 4 }), NULL, 50);
	struct frame inside = make_frame(HEADERS(.ip = 4, .dst_ip = { 10, 1, 3, 4 }), NULL, 50);

	post_inbox(end, 0);
	send_frame(sender, &outside, 0);
	send_frame(sender, &inside, 0);
	expect_frame(end, 0, &inside);
	expect_eq(destroy(end, end->qp), EBUSY);
	expect_ok(ibv_exp_destroy_flow(flow));
}

static void expect_refused(struct end *end, struct rule rule, const struct ibv_flow_spec *spec,
			   int error)
{
	if (spec)
		add_spec(&rule, spec);
	expect_null(ibv_create_flow(end->qp, &rule.attr), error);
}

TEST(bad_rules_are_refused)
{
	struct end *end = open_station(false, NULL);
	struct ibv_flow_spec spec = link_spec(HEADERS(.to = 1));
	struct rule rule = RULE();

	expect_refused(end, RULE(.type = 4), NULL, EINVAL);
	expect_refused(end, RULE(.comp_mask = 1), NULL, EINVAL);
	expect_refused(end, RULE(.flags = IBV_FLOW_ATTR_FLAGS_EGRESS), NULL, EOPNOTSUPP);
	expect_refused(end, RULE(.type = IBV_FLOW_ATTR_SNIFFER), &spec, EINVAL);
	expect_refused(end, RULE(.type = IBV_FLOW_ATTR_SNIFFER), SPEC(drop, ACTION_DROP), EINVAL);
	expect_refused(end, rule_for(1), &spec, EINVAL);
	spec.hdr.type |= IBV_FLOW_SPEC_INNER;
	expect_refused(end, rule, &spec, EOPNOTSUPP);
	spec.hdr.type = IBV_FLOW_SPEC_IPV6;
	expect_refused(end, rule, &spec, EINVAL);
	rule.attr.port = 3;
	expect_refused(end, rule, NULL, EINVAL);
}
