# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Turns each fact in the tables beside this file into a static assertion.
function fact(name, test) {
	if (!seen[name]++)
		printf "_Static_assert(%s, \"%s differs\");\n", test, name
}

BEGIN { FS = "\t" }
FNR == 1 { table = $1; next }

table == "enum" { fact($2, "(unsigned long long)" $2 " == " $3 "ULL") }

table == "type" {
	# The block may grow downwards, and stock's part of the port attributes has grown.
	grows_down = $1 == "struct verbs_context_exp"
	if (!grows_down && $1 != "struct ibv_exp_port_attr")
		fact("sizeof(" $1 ")", "sizeof(" $1 ") == " $2)

	field = $3
	gsub(/\(anonymous\)\./, "", field)
	if (field ~ /\(anonymous\)$/)
		next
	offset = "offsetof(" $1 ", " field ")"
	fact($1 "." field, grows_down ? "sizeof(" $1 ") - " offset " == " ($2 - $4) : offset " == " $4)
}

table == "name" {
	types = $3
	gsub(/[a-z_0-9]+: /, "", types)
	fact($1, "_Generic(&" $1 ", " $2 " (*)(" types "): 1, default: 0)")
}
