(function_definition declarator: (reference_declarator (function_declarator declarator: (_) @name))) @function
(class_specifier name: (_) @name body: (_)) @class
(base_class_clause [(type_identifier) (qualified_identifier)] @base)
(call_expression function: (qualified_identifier) @call)
(new_expression type: (type_identifier) @call)
