(source_file (function_item name: (_) @name) @function)
(mod_item body: (declaration_list (function_item name: (_) @name) @function))
(trait_item body: (declaration_list [(function_item name: (_) @name) (function_signature_item name: (_) @name)] @method))
(impl_item type: (_) @receiver body: (declaration_list (function_item name: (_) @name) @method))
(macro_definition name: (_) @name) @function
(mod_item name: (_) @name body: (_)) @class
(trait_item name: (_) @name) @class
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(type_item name: (_) @name) @type
(const_item name: (_) @name) @variable
(static_item name: (_) @name) @variable
(use_declaration) @import
(mod_item !body) @import
(call_expression function: [(identifier) (field_expression) (scoped_identifier)] @call)
(macro_invocation macro: (_) @call)
(struct_expression name: [(type_identifier) (scoped_type_identifier)] @call)
