(class_heritage [(identifier) (member_expression)] @base)
(field_definition property: (_) @name) @variable
