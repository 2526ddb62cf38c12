(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(public_field_definition name: (_) @name) @variable
(extends_clause value: [(identifier) (member_expression)] @base)
(implements_clause (type_identifier) @base)
(extends_type_clause (type_identifier) @base)
