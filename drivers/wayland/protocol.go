//go:build linux

package wayland

// The interfaces that are bound by name.
const (
	ifaceShm        = "wl_shm"
	ifaceSeat       = "wl_seat"
	ifaceOutput     = "wl_output"
	ifaceLayout     = "zxdg_output_manager_v1"
	ifaceScreencopy = "zwlr_screencopy_manager_v1"
	ifacePointers   = "zwlr_virtual_pointer_manager_v1"
	ifaceKeyboards  = "zwp_virtual_keyboard_manager_v1"
	ifaceClipboard  = "zwlr_data_control_manager_v1"
	ifaceToplevels  = "zwlr_foreign_toplevel_manager_v1"
	ifaceIdle       = "ext_idle_notifier_v1"
	ifaceOldIdle    = "org_kde_kwin_idle"
)

// Requests. A test compares each number with the protocol's XML, by the name in its comment.
const (
	displaySync        = 0 // wl_display.sync
	displayGetRegistry = 1 // wl_display.get_registry
	registryBind       = 0 // wl_registry.bind
	shmCreatePool      = 0 // wl_shm.create_pool
	poolCreateBuffer   = 0 // wl_shm_pool.create_buffer
	poolDestroy        = 1 // wl_shm_pool.destroy
	bufferDestroy      = 0 // wl_buffer.destroy
	seatGetKeyboard    = 1 // wl_seat.get_keyboard
	outputRelease      = 0 // wl_output.release
	layoutGetPlace     = 1 // zxdg_output_manager_v1.get_xdg_output
	placeDestroy       = 0 // zxdg_output_v1.destroy

	screencopyOutput    = 0 // zwlr_screencopy_manager_v1.capture_output
	screencopyRegion    = 1 // zwlr_screencopy_manager_v1.capture_output_region
	frameCopy           = 0 // zwlr_screencopy_frame_v1.copy
	frameDestroy        = 1 // zwlr_screencopy_frame_v1.destroy
	frameCopyWithDamage = 2 // zwlr_screencopy_frame_v1.copy_with_damage

	pointersCreate = 0 // zwlr_virtual_pointer_manager_v1.create_virtual_pointer
	pointerMoveTo  = 1 // zwlr_virtual_pointer_v1.motion_absolute
	pointerButton  = 2 // zwlr_virtual_pointer_v1.button
	pointerFrame   = 4 // zwlr_virtual_pointer_v1.frame
	pointerNotch   = 7 // zwlr_virtual_pointer_v1.axis_discrete

	clipboardCreateSource = 0 // zwlr_data_control_manager_v1.create_data_source
	clipboardGetDevice    = 1 // zwlr_data_control_manager_v1.get_data_device
	deviceSetSelection    = 0 // zwlr_data_control_device_v1.set_selection
	sourceOffer           = 0 // zwlr_data_control_source_v1.offer
	sourceDestroy         = 1 // zwlr_data_control_source_v1.destroy
	offerReceive          = 0 // zwlr_data_control_offer_v1.receive
	offerDestroy          = 1 // zwlr_data_control_offer_v1.destroy

	toplevelRestore  = 3 // zwlr_foreign_toplevel_handle_v1.unset_minimized
	toplevelActivate = 4 // zwlr_foreign_toplevel_handle_v1.activate
	toplevelClose    = 5 // zwlr_foreign_toplevel_handle_v1.close
	toplevelDestroy  = 7 // zwlr_foreign_toplevel_handle_v1.destroy
	toplevelShrink   = 9 // zwlr_foreign_toplevel_handle_v1.unset_fullscreen
)

// Events, which are compared in the same way.
const (
	onError        = 0 // wl_display.error
	onDeleteID     = 1 // wl_display.delete_id
	onGlobal       = 0 // wl_registry.global
	onGlobalRemove = 1 // wl_registry.global_remove
	onCapabilities = 0 // wl_seat.capabilities
	onKeymap       = 0 // wl_keyboard.keymap
	onGeometry     = 0 // wl_output.geometry
	onMode         = 1 // wl_output.mode
	onPosition     = 0 // zxdg_output_v1.logical_position
	onSize         = 1 // zxdg_output_v1.logical_size

	onBuffer = 0 // zwlr_screencopy_frame_v1.buffer
	onFlags  = 1 // zwlr_screencopy_frame_v1.flags
	onReady  = 2 // zwlr_screencopy_frame_v1.ready
	onFailed = 3 // zwlr_screencopy_frame_v1.failed
	onDamage = 4 // zwlr_screencopy_frame_v1.damage

	onOffer     = 0 // zwlr_data_control_device_v1.data_offer
	onSelection = 1 // zwlr_data_control_device_v1.selection
	onSend      = 0 // zwlr_data_control_source_v1.send
	onCancelled = 1 // zwlr_data_control_source_v1.cancelled

	onToplevel = 0 // zwlr_foreign_toplevel_manager_v1.toplevel
	onTitle    = 0 // zwlr_foreign_toplevel_handle_v1.title
	onAppID    = 1 // zwlr_foreign_toplevel_handle_v1.app_id
	onState    = 4 // zwlr_foreign_toplevel_handle_v1.state
	onDone     = 5 // zwlr_foreign_toplevel_handle_v1.done
	onClosed   = 6 // zwlr_foreign_toplevel_handle_v1.closed
)

// The protocols whose XML Debian does not ship.
const (
	keyboardsCreate   = 0
	keyboardKeymap    = 0
	keyboardKey       = 1
	keyboardModifiers = 2

	oldIdleGetTimeout = 0
	idleGetTimeout    = 1
	idleGetInputOnly  = 2
	onResumed         = 1 // in both idle protocols
)
